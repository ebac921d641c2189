package standin

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
)

// RollOut writes the status that a Deployment would have once all its Pods were ready.
func RollOut(ctx context.Context, cluster kubernetes.Interface, d *appsv1.Deployment) error {
	patch := fmt.Appendf(nil, `{"status": {"observedGeneration": %d,
		"replicas": %[2]d, "updatedReplicas": %[2]d, "readyReplicas": %[2]d, "availableReplicas": %[2]d, "conditions": null}}`, d.Generation, *d.Spec.Replicas)
	_, err := cluster.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// Fail writes the status of a Deployment whose new Pods have not started in time.
func Fail(ctx context.Context, cluster kubernetes.Interface, d *appsv1.Deployment) error {
	patch := fmt.Appendf(nil, `{"status": {"observedGeneration": %d, "updatedReplicas": 0, "conditions": [{"type": "Progressing", "status": "False",
		"reason": "ProgressDeadlineExceeded", "message": "its new Pods have not started in time", "lastUpdateTime": %q}]}}`, d.Generation, time.Now().Format(time.RFC3339))
	_, err := cluster.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}

// Complete writes the status that a Job would have once its one Pod had succeeded.
func Complete(ctx context.Context, cluster kubernetes.Interface, job *batchv1.Job) error {
	patch := fmt.Appendf(nil, `{"status": {"startTime": %q, "completionTime": %q, "succeeded": 1,
		"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`,
		job.CreationTimestamp.Format(time.RFC3339), time.Now().Format(time.RFC3339))
	_, err := cluster.BatchV1().Jobs(job.Namespace).Patch(ctx, job.Name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return err
}
