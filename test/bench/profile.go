package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
)

// profileSeconds outlasts a cold start.
const profileSeconds = "20"

// profile shows where the time of a cold start goes: in the agent, in each server, and by kind of request.
func profile(r *rig) {
	must(os.MkdirAll(*out, 0o755))
	address := net.JoinHostPort(r.lab.Host, got(r.lab.FreePort()))
	profiled := func(l load) contender { return r.agentWith(l, "--listen="+address, "--pprof") }
	for _, newContender := range []func(load) contender{r.floor, profiled} {
		r.fresh(func() {
			l := r.newLoad("profile", coreCount, 10)
			r.profileColdStart(newContender(l), l, address)
		})
	}
}

func (r *rig) profileColdStart(c contender, l load, address string) {
	r.rest()
	requests, cpu := r.requests(), r.serverCPU()
	var saving sync.WaitGroup
	const cpuProfile = "profile?seconds=" + profileSeconds
	saving.Go(func() { saveProfile(r.shard(), cpuProfile, c.name+"-kcp.pprof") })
	saving.Go(func() { saveProfile(r.cluster.Config(), cpuProfile, c.name+"-cluster.pprof") })
	if c.process != nil {
		defer c.process.Stop()
		saving.Go(func() {
			agent := &rest.Config{Host: "http://" + address}
			saveProfile(agent, cpuProfile, "cpu.pprof")
			saveProfile(agent, "heap?gc=1", "heap.pprof")
		})
	}
	began, first := time.Now(), math.Inf(1)
	r.results.add(coldStartRow, c.name, r.coldStart(c, l))
	for i := range l.count {
		first = min(first, r.copies.get(l.nameOf(i)).since.Sub(began).Seconds())
	}
	r.results.add("until the first copy, s", c.name, first)
	if c.process != nil {
		r.results.add(cpuRow, c.name, cpuSeconds(c.process))
	}
	after := r.serverCPU()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		r.results.add("CPU of "+name+", s", c.name, after[name]-cpu[name])
	}
	r.requests().since(requests).print(os.Stdout, c.name)
	saving.Wait()
}

func saveProfile(server *rest.Config, path, file string) {
	client := got(rest.HTTPClientFor(server))
	until(file+" is saved", func() bool {
		answer, err := client.Get(server.Host + "/debug/pprof/" + path)
		if err != nil {
			return false // The agent does not listen yet.
		}
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			must(fmt.Errorf("%s: %s", file, answer.Status))
		}
		must(os.WriteFile(filepath.Join(*out, file), got(io.ReadAll(answer.Body)), 0o644))
		return true
	})
}

// requests has the servers' own account of each kind of request.
type requests map[string]struct{ count, seconds float64 }

func (r *rig) requests() requests {
	all := requests{}
	for name, server := range map[string]*rest.Config{"kcp": r.shard(), "cluster": r.cluster.Config()} {
		for s := range scrape(server, "apiserver_request_duration_seconds_") {
			if s.labels["verb"] == "WATCH" {
				continue
			}
			kind := strings.Join([]string{name, s.labels["verb"], s.labels["resource"] + s.labels["subresource"]}, " ")
			total := all[kind]
			if strings.HasSuffix(s.metric, "_count") {
				total.count += s.value
			} else if strings.HasSuffix(s.metric, "_sum") {
				total.seconds += s.value
			}
			all[kind] = total
		}
	}
	return all
}

func (after requests) since(before requests) requests {
	for kind, total := range after {
		total.count, total.seconds = total.count-before[kind].count, total.seconds-before[kind].seconds
		after[kind] = total
	}
	return after
}

// print lists the kinds that kept the servers longest.
func (rs requests) print(w io.Writer, contender string) {
	kinds := slices.SortedFunc(maps.Keys(rs), func(a, b string) int { return cmp.Compare(rs[b].seconds, rs[a].seconds) })
	_, _ = fmt.Fprintf(w, "| requests of the %s | count | seconds in the server |\n| --- | --- | --- |\n", contender)
	for _, kind := range kinds[:min(len(kinds), 15)] {
		if total := rs[kind]; total.count > 0 {
			_, _ = fmt.Fprintf(w, "| %s | %.0f | %s |\n", kind, total.count, short(total.seconds))
		}
	}
	_, _ = fmt.Fprintln(w)
}
