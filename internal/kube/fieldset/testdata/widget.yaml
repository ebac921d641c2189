# Captured from kube-apiserver 1.34.3. Each case applies desired, sends its JSON patch as another manager,
# and records our fieldsV1 and the live object, less status and the metadata that the server sets.
desired: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"w","namespace":"default"},"spec":{"free":{"one":{"only":"x"},"deep":{"er":{"only":1}},"list":[{"a":1}],"emptyMap":{},"emptyList":[],"nothing":null},"roles":{"head":{"image":"a"}},"groups":{"admins":["ann"]},"tags":["a","b"],"numbers":[1,2],"target":{"name":"t"},"declared":{"only":"x"},"nullable":null,"ratio":0.5}}
cases:
- name: applied
  missing: ""
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: others add
  patch: [{"op":"add","path":"/spec/free/one/theirs","value":1},{"op":"add","path":"/spec/tags/0","value":"z"},{"op":"add","path":"/spec/roles/head/size","value":1}]
  missing: ""
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x","theirs":1}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a","size":1}},"tags":["z","a","b"],"target":{"kind":"Service","name":"t"}}}
- name: only unknown child changed
  patch: [{"op":"add","path":"/spec/free/one/only","value":"y"}]
  missing: "spec.free.one.only"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"y"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: only unknown child removed
  patch: [{"op":"remove","path":"/spec/free/one/only"}]
  missing: "spec.free.one.only"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: deep only child changed
  patch: [{"op":"add","path":"/spec/free/deep/er/only","value":2}]
  missing: "spec.free.deep.er.only"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":2}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: only child of a map value changed
  patch: [{"op":"add","path":"/spec/roles/head/image","value":"b"}]
  missing: "spec.roles.head.image"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"b"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: only declared child removed
  patch: [{"op":"remove","path":"/spec/declared/only"}]
  missing: "spec.declared.only"
  fields: {"f:spec":{"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: set member removed
  patch: [{"op":"remove","path":"/spec/numbers/1"}]
  missing: "spec.numbers[1]"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: only set member removed
  patch: [{"op":"remove","path":"/spec/groups/admins/0"}]
  missing: "spec.groups.admins"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":[]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
# A known limit: this looks exactly like an atomic list that a webhook changed.
- name: only set member replaced goes unnoticed
  patch: [{"op":"add","path":"/spec/groups/admins","value":["bob"]}]
  missing: ""
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}},"f:target":{}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["bob"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"t"}}}
- name: atomic struct changed
  patch: [{"op":"add","path":"/spec/target/name","value":"u"}]
  missing: "spec.target.name"
  fields: {"f:spec":{"f:declared":{"f:only":{}},"f:free":{"f:deep":{".":{},"f:er":{".":{},"f:only":{}}},"f:emptyList":{},"f:emptyMap":{},"f:list":{},"f:nothing":{},"f:one":{".":{},"f:only":{}}},"f:groups":{"f:admins":{".":{},"v:\"ann\"":{}}},"f:nullable":{},"f:numbers":{"v:1":{},"v:2":{}},"f:ratio":{},"f:roles":{"f:head":{".":{},"f:image":{}}},"f:tags":{"v:\"a\"":{},"v:\"b\"":{}}}}
  live: {"apiVersion":"example.com/v1","kind":"Widget","metadata":{},"spec":{"declared":{"only":"x"},"free":{"deep":{"er":{"only":1}},"emptyList":[],"emptyMap":{},"list":[{"a":1}],"nothing":null,"one":{"only":"x"}},"groups":{"admins":["ann"]},"nullable":null,"numbers":[1,2],"ratio":0.5,"roles":{"head":{"image":"a"}},"tags":["a","b"],"target":{"kind":"Service","name":"u"}}}
