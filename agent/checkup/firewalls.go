package checkup

import (
	"fmt"
	"slices"
	"strings"

	"lull/host/network"
	"lull/model"
)

// maxRemedies keeps a finding short where every host has the same firewall.
const maxRemedies = 3

// A verdict is how a probe fared in one direction.
type verdict int

const (
	untried verdict = iota
	passes
	blocked
)

// A service is a port that members need between them.
type service struct {
	port network.Port
	// harm is what a block does.
	harm string
	// judge gives the verdicts on the ways to the member and from it.
	judge func(visit) (out, in verdict)
}

func services() []service {
	return []service{
		{network.Port{Number: model.AgentPort, Protocol: "tcp"}, "jobs and roles cannot pass that way", func(v visit) (out, in verdict) {
			return verdictOn(v.knocks.Agent, v.blocksAgent()), verdictOn(v.knocksBack.Agent, true)
		}},
		{network.Port{Number: model.OverlayPort, Protocol: "udp"}, "MPI jobs that span them hang", func(v visit) (out, in verdict) {
			if v.there == nil || !v.takesJobs() {
				return untried, untried
			}
			return blockedIf(v.there.NoOverlay), blockedIf(v.here.NoOverlay)
		}},
		{network.Port{Number: gossipPort, Protocol: "tcp"}, "Consul's gossip may show hosts as down", func(v visit) (out, in verdict) {
			// Where Consul is stopped, the port is refused too.
			listens := v.knocks.Gossip == network.Silent && (v.knocks.Agent == network.Open || v.blocksAgent())
			if v.profile != nil {
				listens = v.profile.Gossips
			}
			return verdictOn(v.knocks.Gossip, listens), verdictOn(v.knocksBack.Gossip, true)
		}},
		{network.Port{Number: gossipPort, Protocol: "udp"}, "Consul's gossip may show hosts as down", func(v visit) (out, in verdict) {
			if v.there == nil || !v.profile.Gossips {
				return untried, untried
			}
			return blockedIf(v.there.NoGossip), blockedIf(v.here.NoGossip)
		}},
		{network.Port{Number: consulPort, Protocol: "tcp"}, "Consul is out of reach", func(v visit) (out, in verdict) {
			return verdictOn(v.knocks.Consul, v.occupied && v.knocks.Consul == network.Silent), untried
		}},
	}
}

func blockedIf(missed bool) verdict {
	if missed {
		return blocked
	}
	return passes
}

// verdictOn blames a firewall only where something is known to listen.
func verdictOn(answer network.Answer, listens bool) verdict {
	if answer == "" || answer != network.Open && !listens {
		return untried
	}
	return blockedIf(answer != network.Open)
}

func (r round) checkFirewalls() []model.Check {
	const name = "firewall"
	var faults []model.Check
	for _, s := range services() {
		out, in := map[verdict][]visit{}, map[verdict][]visit{}
		for _, v := range r.visits {
			there, back := s.judge(v)
			out[there], in[back] = append(out[there], v), append(in[back], v)
		}
		var ways []string
		if len(in[blocked]) > 0 {
			ways = append(ways, fmt.Sprintf("from %s to %s", listVisits(in[blocked]), r.self.Name))
		}
		if len(out[blocked]) > 0 {
			ways = append(ways, fmt.Sprintf("from %s to %s", r.self.Name, listVisits(out[blocked])))
		}
		if len(ways) > 0 {
			faults = append(faults, failure(name, fmt.Sprintf("%s is blocked %s, so %s", s.port, strings.Join(ways, " and "), s.harm), r.unblock(s.port, out, in)))
		}
	}
	probed := len(r.namesOf(func(v visit) bool { return v.there != nil }))
	return orPassed(faults, probed, name, "nothing is blocked to or from %s", model.Count(probed, "member"))
}

func listVisits(visits []visit) string {
	return list(round{visits: visits}.namesOf(func(visit) bool { return true }))
}

// unblock gives the likeliest remedies first. Most firewalls filter only what comes in, and one
// that lets some members' packets pass is seldom what stops another's.
func (r round) unblock(port network.Port, out, in map[verdict][]visit) string {
	var likely, unlikely []string
	suggest := func(among *[]string, host, command string) {
		if command != "" {
			*among = append(*among, fmt.Sprintf(`on %s, run "%s"`, host, command))
		}
	}
	if len(in[blocked]) > 0 && len(in[passes]) == 0 {
		suggest(&likely, r.self.Name, r.self.Firewall.LetIn(port))
	} else if len(in[blocked]) > 0 {
		suggest(&unlikely, r.self.Name, r.self.Firewall.LetIn(port))
	}
	var senders, unknown []string
	for _, v := range out[blocked] {
		if v.profile == nil {
			unknown = append(unknown, v.Name)
		} else {
			suggest(&likely, v.Name, v.profile.Firewall.LetIn(port))
		}
	}
	if len(out[blocked]) > 0 && len(out[passes]) == 0 {
		suggest(&senders, r.self.Name, r.self.Firewall.LetOut(port))
	} else if len(out[blocked]) > 0 {
		suggest(&unlikely, r.self.Name, r.self.Firewall.LetOut(port))
	}
	for _, v := range in[blocked] {
		suggest(&senders, v.Name, v.profile.Firewall.LetOut(port))
	}
	if len(unknown) > 0 {
		likely = append(likely, fmt.Sprintf(`on %s, open %s, as with "sudo ufw allow %[2]s" ("lull doctor" there gives the rule for other firewalls)`, list(unknown), port))
	}
	remedies := slices.Concat(likely, senders, unlikely)
	if len(remedies) == 0 {
		return fmt.Sprintf(`neither end has nftables rules: see "sudo iptables-legacy -S" on both, or have %s opened on the switch or router between them`, port)
	}
	return strings.Join(remedies[:min(len(remedies), maxRemedies)], "; if it stays blocked, ")
}
