# Captured from kube-apiserver 1.34.3. Each case applies desired, sends its JSON patch as another manager,
# and records our fieldsV1 and the live object, less status and the metadata that the server sets.
desired: {"apiVersion":"v1","kind":"Secret","metadata":{"name":"s","namespace":"default"},"stringData":{"greeting":"hello"}}
cases:
- name: applied
  missing: ""
  fields: {"f:stringData":{"f:greeting":{}}}
  live: {"apiVersion":"v1","data":{"greeting":"aGVsbG8="},"kind":"Secret","metadata":{},"type":"Opaque"}
