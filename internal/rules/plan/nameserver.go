package plan

import "time"

// NameServerStartup is how long new workloads wait for a name server that is starting.
const NameServerStartup = 2 * time.Minute
