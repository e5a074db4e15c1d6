//go:build !linux

package batch

import "lull/api"

// Here is Anywhere, since such a machine is never part of a cluster.
func Here() (Submitter, error) { return Anywhere(), nil }

// ResolveHere takes the path on trust, since such a machine has none of a cluster's files.
func ResolveHere(q api.PathQuestion) api.PathAnswer { return onTrust(q) }
