package defaults

import (
	"maps"
	"math"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// The defaults that stand alone, such as replicas, are in the published CRDs, where they hold without a gateway too. kcp has set
// those before an object comes here.

func replicaSet(s *appsv1.ReplicaSet) { podSpec(&s.Spec.Template.Spec) }

func deployment(d *appsv1.Deployment) { podSpec(&d.Spec.Template.Spec) }

func daemonSet(s *appsv1.DaemonSet) { podSpec(&s.Spec.Template.Spec) }

func statefulSet(s *appsv1.StatefulSet) {
	podSpec(&s.Spec.Template.Spec)
	retention := fillPointer(&s.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	fill(&retention.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	fill(&retention.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range s.Spec.VolumeClaimTemplates {
		template := &s.Spec.VolumeClaimTemplates[i]
		template.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
		claimSpec(&template.Spec)
		fill(&template.Status.Phase, corev1.ClaimPending)
	}
}

func replicationController(c *corev1.ReplicationController) {
	if c.Spec.Template == nil {
		return
	}
	podSpec(&c.Spec.Template.Spec)
	if len(c.Labels) == 0 {
		c.Labels = maps.Clone(c.Spec.Template.Labels)
		maps.DeleteFunc(c.Labels, func(key, _ string) bool { return strings.HasPrefix(key, api.Prefix) }) // Those would place it.
	}
	if len(c.Spec.Selector) == 0 {
		c.Spec.Selector = c.Spec.Template.Labels
	}
}

// schemaBackoffLimit is the CRD's default, which does not know that a limit for each index lifts the limit for the whole Job.
const schemaBackoffLimit = 6

func job(j *batchv1.Job) {
	spec := &j.Spec
	jobSpec(spec)
	if spec.Parallelism == nil {
		fillPointer(&spec.Completions, 1)
	}
	fillPointer(&spec.Parallelism, 1)
	fillPointer(&spec.Suspend, false)
	fillPointer(&spec.ManualSelector, false)
	if limit := fillPointer(&spec.BackoffLimit, schemaBackoffLimit); spec.BackoffLimitPerIndex != nil && *limit == schemaBackoffLimit {
		*limit = math.MaxInt32
	}
	if spec.PodFailurePolicy != nil {
		fillPointer(&spec.PodReplacementPolicy, batchv1.Failed)
	}
	fillPointer(&spec.PodReplacementPolicy, batchv1.TerminatingOrFailed)
}

func cronJob(c *batchv1.CronJob) { jobSpec(&c.Spec.JobTemplate.Spec) }

// jobSpec sets the defaults that the template of a Job has too.
func jobSpec(spec *batchv1.JobSpec) {
	podSpec(&spec.Template.Spec)
	if spec.PodFailurePolicy == nil {
		return
	}
	for _, rule := range spec.PodFailurePolicy.Rules {
		for i := range rule.OnPodConditions {
			fill(&rule.OnPodConditions[i].Status, corev1.ConditionTrue)
		}
	}
}

func autoscaler(a *autoscalingv2.HorizontalPodAutoscaler) {
	if len(a.Spec.Metrics) == 0 {
		target := autoscalingv2.MetricTarget{Type: autoscalingv2.UtilizationMetricType, AverageUtilization: new(int32(80))}
		a.Spec.Metrics = []autoscalingv2.MetricSpec{{
			Type: autoscalingv2.ResourceMetricSourceType, Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: target},
		}}
	}
	if behavior := a.Spec.Behavior; behavior != nil {
		fourPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PodsScalingPolicy, Value: 4, PeriodSeconds: 15}
		allPods := autoscalingv2.HPAScalingPolicy{Type: autoscalingv2.PercentScalingPolicy, Value: 100, PeriodSeconds: 15}
		scalingRules(&behavior.ScaleUp, fourPods, allPods)
		scalingRules(&behavior.ScaleDown, allPods)
		fillPointer(&behavior.ScaleUp.StabilizationWindowSeconds, 0)
	}
}

func scalingRules(direction **autoscalingv2.HPAScalingRules, policies ...autoscalingv2.HPAScalingPolicy) {
	rules := fillPointer(direction, autoscalingv2.HPAScalingRules{})
	fillPointer(&rules.SelectPolicy, autoscalingv2.MaxChangePolicySelect)
	if rules.Policies == nil {
		rules.Policies = policies
	}
}
