"""Runs a task in a Pod, with the calls that Airflow's KubernetesPodOperator and JupyterHub's KubeSpawner make.

It takes the task's image, runs in a Pod itself, and prints one line for each thing that it finds.
"""

import sys

from kubernetes import client, config, stream, watch

config.load_incluster_config()
core = client.CoreV1Api()
with open("/var/run/secrets/kubernetes.io/serviceaccount/namespace") as file:
    namespace = file.read()

# The task prints its second line only when told to, so a log that is not streamed never shows the first.
# It ignores SIGTERM, so only a shorter grace period than its own ends it within the hour.
task = client.V1Pod(
    metadata=client.V1ObjectMeta(generate_name="task-", labels={"component": "task"}),
    spec=client.V1PodSpec(
        restart_policy="Never",
        termination_grace_period_seconds=3600,
        containers=[
            client.V1Container(
                name="base",
                image=sys.argv[1],
                command=["sh", "-c", "echo first; until test -e /tmp/go; do sleep 0.2; done; echo second; sleep 3600"],
            )
        ],
    ),
)

# Like KubeSpawner's reflector, this lists once and then depends on the watch for every change.
listed = core.list_namespaced_pod(namespace, label_selector="component=task")
changes = watch.Watch().stream(
    core.list_namespaced_pod, namespace, label_selector="component=task", resource_version=listed.metadata.resource_version
)

created = core.create_namespaced_pod(namespace, task)
name = created.metadata.name
print("created:", created.status.phase)
print("read at once:", core.read_namespaced_pod(name, namespace).status.phase in ("Pending", "Running"))

first = next(changes)
print("watched:", first["type"], first["object"].status.phase)
pod = next(change["object"] for change in changes if change["object"].status.phase != "Pending")
print("started:", pod.status.phase, bool(pod.status.pod_ip), [status.ready for status in pod.status.container_statuses])

events = watch.Watch().stream(
    core.list_namespaced_event, namespace, field_selector=f"involvedObject.kind=Pod,involvedObject.name={name}"
)
started = next(event["object"] for event in events if event["object"].reason == "Started")
print("event:", started.reason, started.involved_object.uid == created.metadata.uid)

log = core.read_namespaced_pod_log(name, namespace, container="base", follow=True, timestamps=True, _preload_content=False)
print("log:", log.readline().decode().split()[1])
# stream() swaps the transport of the client that it is given.
execute = client.CoreV1Api().connect_get_namespaced_pod_exec
print("exec:", stream.stream(execute, name, namespace, command=["sh", "-c", "touch /tmp/go; printf told"], stdout=True))
print("log:", log.readline().decode().split()[1])

marked = core.patch_namespaced_pod(name, namespace, {"metadata": {"labels": {"already_checked": "True"}}})
print("patched:", sorted(marked.metadata.labels))

deleted = core.delete_namespaced_pod(name, namespace, body=client.V1DeleteOptions(grace_period_seconds=1))
print("deleting:", deleted.metadata.deletion_timestamp is not None)
print("rest of the log:", log.read())
next(change for change in changes if change["type"] == "DELETED")
try:
    core.read_namespaced_pod(name, namespace)
except client.ApiException as error:
    print("gone:", error.status)
