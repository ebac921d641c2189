package main

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/lab"
)

// cpuSeconds is the user and system time of a process, which Linux counts in hundredths.
func cpuSeconds(p *lab.Process) float64 {
	_, stat, _ := strings.Cut(string(got(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID())))), ") ")
	fields := strings.Fields(stat)
	return (got(strconv.ParseFloat(fields[11], 64)) + got(strconv.ParseFloat(fields[12], 64))) / 100
}

var highWaterMark = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// peakMiB is the most resident memory that a process has had, the pages of its binary included.
func peakMiB(p *lab.Process) float64 {
	status := got(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID())))
	return got(strconv.ParseFloat(string(highWaterMark.FindSubmatch(status)[1]), 64)) / 1024
}

// settle waits until a process has been all but idle for two seconds.
func settle(p *lab.Process) {
	awaitIdle(p.String()+" is idle", 2*time.Second, 0.06, func() float64 { return cpuSeconds(p) })
}

// awaitIdle waits for a period in which a count of CPU seconds grows by no more than most.
func awaitIdle(what string, period time.Duration, most float64, cpu func() float64) {
	until(what, func() bool {
		before := cpu()
		time.Sleep(period)
		return cpu()-before <= most
	})
}

func (r *rig) serverCPU() map[string]float64 {
	return map[string]float64{
		"kcp":            cpuSeconds(r.kcp.Server),
		"kube-apiserver": cpuSeconds(r.cluster.APIServer),
		"both etcds":     cpuSeconds(r.kcp.Etcd.Process) + cpuSeconds(r.cluster.Etcd.Process),
	}
}

// rest waits until the servers have finished with the set-up, so that no contender pays for it.
func (r *rig) rest() {
	awaitIdle("the servers are at rest", time.Second, 0.2, func() (seconds float64) {
		for _, cpu := range r.serverCPU() {
			seconds += cpu
		}
		return seconds
	})
}

var (
	sample = regexp.MustCompile(`(?m)^(\w+)\{(.*)\} (\S+)$`)
	label  = regexp.MustCompile(`(\w+)="([^"]*)"`)
)

// reading is one series of a server's metrics.
type reading struct {
	metric string
	labels map[string]string
	value  float64
}

// scrape returns the series whose lines start with a prefix.
func scrape(config *rest.Config, prefix string) iter.Seq[reading] {
	text := got(got(discovery.NewDiscoveryClientForConfig(config)).RESTClient().Get().AbsPath("/metrics").DoRaw(ctx))
	return func(yield func(reading) bool) {
		for line := range strings.Lines(string(text)) {
			if !strings.HasPrefix(line, prefix) {
				continue
			}
			series, labels := sample.FindStringSubmatch(line), map[string]string{}
			for _, pair := range label.FindAllStringSubmatch(series[2], -1) {
				labels[pair[1]] = pair[2]
			}
			if !yield(reading{series[1], labels, got(strconv.ParseFloat(series[3], 64))}) {
				return
			}
		}
	}
}

// sum adds up those series of a server's metric whose labels pass a test.
func sum(config *rest.Config, metric string, counts func(labels map[string]string) bool) (total float64) {
	for s := range scrape(config, metric+"{") {
		if counts(s.labels) {
			total += s.value
		}
	}
	return total
}

func (r *rig) shard() *rest.Config {
	config := got(clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		&clientcmd.ClientConfigLoadingRules{ExplicitPath: filepath.Join(r.kcp.Dir, "admin.kubeconfig")},
		&clientcmd.ConfigOverrides{CurrentContext: "shard-base"}).ClientConfig())
	config.Host = r.kcp.URL
	return config
}

func (r *rig) clusterWatches() float64 {
	return sum(r.cluster.Config(), "apiserver_longrunning_requests", func(labels map[string]string) bool { return labels["verb"] == "WATCH" })
}

var memoryInUse = regexp.MustCompile(`(?m)^go_memstats_(?:heap_alloc|stack_inuse)_bytes (\S+)$`)

// kcpMiB is what kcp's heap and stacks hold after a collection. Its resident set can be twice that, as the collector likes.
func (r *rig) kcpMiB() (total float64) {
	client := got(discovery.NewDiscoveryClientForConfig(r.shard())).RESTClient()
	for range 2 { // The second empties the pools.
		got(client.Get().AbsPath("/debug/pprof/heap").Param("gc", "1").DoRaw(ctx))
	}
	for _, match := range memoryInUse.FindAllSubmatch(got(client.Get().AbsPath("/metrics").DoRaw(ctx)), -1) {
		total += got(strconv.ParseFloat(string(match[1]), 64)) / (1 << 20)
	}
	return total
}
