package model

const (
	// HTTPSPort is where a server answers machines outside the cluster, unless its settings say otherwise.
	HTTPSPort = 7713
	// HTTPSName is in the certificate of that port, and in no member's.
	HTTPSName = "api.lull.internal"
)
