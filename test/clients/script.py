"""An ordinary user of the Python client. It keeps writing down the ID of the credential that the server saw."""

import os
import time

from kubernetes import client, config

config.load_incluster_config()
core, generic = client.CoreV1Api(), client.CustomObjectsApi()
review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}

while True:
    answer = generic.create_cluster_custom_object("authentication.k8s.io", "v1", "selfsubjectreviews", review)
    ids = answer["status"]["userInfo"]["extra"]["authentication.kubernetes.io/credential-id"]
    core.patch_namespaced_config_map("script", os.environ["NAMESPACE"], {"data": {"credential": ",".join(ids)}})
    time.sleep(5)
