// An ordinary user of the JavaScript client. It keeps writing down the ID of the credential that the server saw.
import { setTimeout as sleep } from "node:timers/promises";
import { AuthenticationV1Api, CoreV1Api, KubeConfig } from "@kubernetes/client-node";

const config = new KubeConfig();
config.loadFromCluster();
const core = config.makeApiClient(CoreV1Api);
const authentication = config.makeApiClient(AuthenticationV1Api);

for (;;) {
  const review = await authentication.createSelfSubjectReview({ body: {} });
  const credential = review.status.userInfo.extra["authentication.kubernetes.io/credential-id"].join(",");
  const body = [{ op: "add", path: "/data", value: { credential } }];
  await core.patchNamespacedConfigMap({ name: "script", namespace: process.env.NAMESPACE, body });
  await sleep(5000);
}
