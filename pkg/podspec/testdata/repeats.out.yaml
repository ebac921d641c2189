spec:
  automountServiceAccountToken: false
  containers:
  - image: app
    name: ports
    ports:
    - containerPort: 53
    - containerPort: 53
      protocol: UDP
  - env:
    - name: BEFORE
      value: $(OPTS) -a$$ $$(OPTS)
    - name: OPTS
      value: $(OPTS) -a$$(b)
    - name: UNTOUCHED
      value: $HOME $(OPTS)
    image: app
    name: literal
  - env:
    - name: KCP_SYNCER_1_URL
      valueFrom:
        secretKeyRef:
          key: url
          name: db
    - name: URL
      value: $(KCP_SYNCER_1_URL)?ssl=true
    - name: IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIP
    - name: LISTEN
      value: $(IP):80
    image: app
    name: known-only-to-the-kubelet
  hostAliases:
  - hostnames:
    - a
    - c
    ip: 192.0.2.1
  - hostnames:
    - b
    ip: 192.0.2.2
  imagePullSecrets:
  - name: a
  - name: b
