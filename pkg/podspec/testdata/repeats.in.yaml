# Kubernetes takes these repeats in a create, but not in a server-side apply.
injection: {mount: false, env: []}
spec:
  imagePullSecrets: [{name: a}, {name: b}, {name: a}]
  hostAliases:
  - {ip: 192.0.2.1, hostnames: [a]}
  - {ip: 192.0.2.2, hostnames: [b]}
  - {ip: 192.0.2.1, hostnames: [c]}
  containers:
  - name: ports
    image: app
    ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP}]
  - name: literal
    image: app
    env:
    - {name: OPTS, value: $(OPTS) -a$}
    - {name: BEFORE, value: $(OPTS) $$(OPTS)}
    - {name: OPTS, value: $(OPTS)(b)}
    - {name: UNTOUCHED, value: $HOME $(OPTS)}
  - name: known-only-to-the-kubelet
    image: app
    env:
    - {name: URL, valueFrom: {secretKeyRef: {name: db, key: url}}}
    - {name: URL, value: "$(URL)?ssl=true"}
    - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    - {name: LISTEN, value: "$(IP):80"}
    - {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
