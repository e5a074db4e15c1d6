package network

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/google/nftables"
)

// A Firewall is where a machine filters its packets. It says nothing of what the rules are.
type Firewall struct {
	// Program is ufw or firewalld, if one of those has made the rules.
	Program string `json:"program,omitempty"`
	// In and Out name the chains that could drop a packet, as "inet filter input".
	In  []string `json:"in,omitempty"`
	Out []string `json:"out,omitempty"`
}

// A Port is a number and a protocol.
type Port struct {
	Number   uint16
	Protocol string
}

func (p Port) String() string { return fmt.Sprintf("%d/%s", p.Number, p.Protocol) }

// ReadFirewall leaves out Lull's own table, and cannot see the rules of iptables-legacy.
func ReadFirewall() (firewall Firewall) {
	families := map[nftables.TableFamily]string{nftables.TableFamilyINet: "inet", nftables.TableFamilyIPv4: "ip", nftables.TableFamilyIPv6: "ip6"}
	var conn nftables.Conn
	chains, _ := conn.ListChains() // a kernel without nftables has none
	for _, chain := range chains {
		family := families[chain.Table.Family]
		if family == "" || chain.Hooknum == nil || chain.Type != nftables.ChainTypeFilter || chain.Table.Name == "lull" {
			continue
		}
		drops := chain.Policy != nil && *chain.Policy == nftables.ChainPolicyDrop
		if rules, err := conn.GetRules(chain.Table, chain); err == nil && len(rules) == 0 && !drops {
			continue
		}
		switch name := family + " " + chain.Table.Name + " " + chain.Name; *chain.Hooknum {
		case *nftables.ChainHookInput:
			firewall.In = append(firewall.In, name)
		case *nftables.ChainHookOutput:
			firewall.Out = append(firewall.Out, name)
		}
	}
	ufw, _ := os.ReadFile("/etc/ufw/ufw.conf") // it is not installed
	if regexp.MustCompile(`(?m)^ENABLED=yes`).Match(ufw) {
		firewall.Program = "ufw"
	} else if slices.ContainsFunc(firewall.In, func(chain string) bool { return strings.HasPrefix(chain, "inet firewalld ") }) {
		firewall.Program = "firewalld"
	}
	return firewall
}

// LetIn gives the command that admits packets for a port, or nothing if no chain filters those.
func (f Firewall) LetIn(port Port) string {
	switch f.Program {
	case "ufw":
		return "sudo ufw prepend allow " + port.String()
	case "firewalld":
		return fmt.Sprintf("sudo firewall-cmd --permanent --add-port=%s && sudo firewall-cmd --reload", port)
	}
	return accept(f.In, port)
}

// LetOut is LetIn for the packets that this machine sends to that port of another.
func (f Firewall) LetOut(port Port) string {
	switch f.Program {
	case "ufw":
		return "sudo ufw prepend allow out " + port.String()
	case "firewalld":
		return "" // its zones filter only what comes in
	}
	return accept(f.Out, port)
}

// accept has a rule for every chain, since a packet must pass them all.
func accept(chains []string, port Port) string {
	var commands []string
	for _, chain := range chains {
		command := fmt.Sprintf("sudo nft insert rule %s %s dport %d accept", chain, port.Protocol, port.Number)
		// iptables refuses to work on a table of its own that nft has changed.
		if match := regexp.MustCompile(`^(ip6?) (\w+) (INPUT|OUTPUT)$`).FindStringSubmatch(chain); match != nil {
			command = fmt.Sprintf("sudo %stables -t %s -I %s -p %s --dport %d -j ACCEPT", match[1], match[2], match[3], port.Protocol, port.Number)
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, " && ")
}
