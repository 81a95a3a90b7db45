// Package sim runs the real engine on a modelled Kafka and modelled disks, with several instances,
// under faults that one seed decides. A seed repeats its run exactly.
//
// The clock is testing/synctest's. Every call that an engine makes to its log or store, and every turn
// of its session, waits for the scheduler, which lets one go when all goroutines are at rest.
package sim
