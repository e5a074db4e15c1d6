package lifecycle

// eviction says why the part may not run on this host, if it may not.
func (t *transition) eviction() string {
	if t.Taken == "" && t.held() {
		return t.part().Ousted
	}
	return t.Taken
}
