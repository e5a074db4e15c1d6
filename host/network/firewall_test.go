package network

import "testing"

func TestTheRemedyIsInTheFirewallsOwnWords(t *testing.T) {
	port := Port{7712, "udp"}
	for want, firewall := range map[string]Firewall{
		"":                                {Out: []string{"inet filter output"}},
		"sudo ufw prepend allow 7712/udp": {Program: "ufw", In: []string{"ip filter INPUT"}},
		"sudo firewall-cmd --permanent --add-port=7712/udp && sudo firewall-cmd --reload":                                           {Program: "firewalld"},
		"sudo nft insert rule inet site in udp dport 7712 accept && sudo iptables -t filter -I INPUT -p udp --dport 7712 -j ACCEPT": {In: []string{"inet site in", "ip filter INPUT"}},
	} {
		if got := firewall.LetIn(port); got != want {
			t.Errorf("%+v: got %q; want %q", firewall, got, want)
		}
	}
}
