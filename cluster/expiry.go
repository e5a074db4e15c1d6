package cluster

import "time"

// CertificateExpires is when this member's certificate ends, unless it is renewed.
func (m *Member) CertificateExpires() time.Time { return m.leaf().NotAfter }
