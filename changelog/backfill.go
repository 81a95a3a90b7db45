package changelog

// Backfill is a task's reading of its input's history, for the streams that the last edit added with `backfill`.
type Backfill struct {
	Streams []string `json:"streams"`
	// Start is the first offset that they get, and Next the first that they lack.
	Start int64 `json:"start"`
	Next  int64 `json:"next"`
	// Sources is how the sources stand at Next.
	Sources map[string]Reading `json:"sources,omitempty"`
	// Joined says that they have taken the live input from Next on. Sources then has the live watermarks.
	Joined bool `json:"joined,omitempty"`
}

// Open reports whether there is a backfill that has yet to join the live input.
func (b *Backfill) Open() bool { return b != nil && !b.Joined }
