# Only `syncer register` prints this. The cluster makes the same ServiceAccount in each new namespace, and Helm would
# lose that race.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: "${mappedNamespace}"
automountServiceAccountToken: false
