package schedule

// PolicyNames lists the policies.
func PolicyNames() []string { return []string{"fair-share", "fifo"} }
