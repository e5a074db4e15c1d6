package overlay

import (
	"errors"
	"slices"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

const (
	// answerTime is how long a pod listens for an answer to a datagram. The relay forgets it then too.
	answerTime = 4 * time.Minute
	// connectTime is how long a pod tries to connect to the outside.
	connectTime = time.Minute
	// longestRetry is the most that the kernel waits between two tries.
	longestRetry = 2 * time.Minute

	// Offsets in TCP's header.
	sequenceNumber, tcpFlags = 4, 13
	onlySYN                  = 2
	icmpHostUnreachable      = 1
)

func uplinkTable() *nftables.Table {
	return &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "uplink"}
}

// filterUplink makes up for three habits of the relay. It keeps sets, since connection tracking
// would tax every packet between ranks too.
func (n Network) filterUplink(index int, patience time.Duration) (err error) {
	t := uplinkTable()
	device := binaryutil.NativeEndian.PutUint32(uint32(index))
	leaving, arriving := meta(expr.MetaKeyOIF, device), meta(expr.MetaKeyIIF, device)
	udp := meta(expr.MetaKeyL4PROTO, []byte{unix.IPPROTO_UDP})
	attempt := slices.Concat(leaving, meta(expr.MetaKeyL4PROTO, []byte{unix.IPPROTO_TCP}),
		payload(expr.PayloadBaseTransportHeader, tcpFlags, []byte{onlySYN}), key(expr.PayloadBaseTransportHeader, sequenceNumber, sourcePort))
	drop := []expr.Any{verdict(expr.VerdictDrop)}
	added := addTable(t, func(c *nftables.Conn) {
		asked := newSet(t, "asked", nftables.TypeIPAddr, answerTime)
		begun, young := newSet(t, "begun", nftables.TypeMark, patience+2*longestRetry), newSet(t, "young", nftables.TypeMark, patience)
		err = errors.Join(c.AddSet(asked, nil), c.AddSet(begun, nil), c.AddSet(young, nil))
		addChain(c, t, "output", nftables.ChainHookOutput, nftables.ChainPolicyAccept,
			// It takes these addresses, which a socket bound to the uplink can send to, for the host's loopback.
			slices.Concat(leaving, payload(expr.PayloadBaseNetworkHeader, destinationAddress, []byte{127}), drop),
			slices.Concat(leaving, payload(expr.PayloadBaseNetworkHeader, destinationAddress, []byte{0}), drop),
			// It says nothing of a server that is off, and Tune has a pod try for hours.
			append(slices.Clone(attempt), notIn(begun), addTo(young), addTo(begun)),
			append(slices.Clone(attempt), in(begun), notIn(young), &expr.Reject{Type: unix.NFT_REJECT_ICMP_UNREACH, Code: icmpHostUnreachable}),
			slices.Concat(leaving, udp, key(expr.PayloadBaseNetworkHeader, destinationAddress, destinationPort), []expr.Any{addTo(asked)}))
		// It passes on a datagram from anyone who finds the port that a job sent from.
		addChain(c, t, "input", nftables.ChainHookInput, nftables.ChainPolicyAccept,
			slices.Concat(arriving, udp, key(expr.PayloadBaseNetworkHeader, sourceAddress, sourcePort), []expr.Any{notIn(asked)}, drop))
	}, nftables.WithNetNSFd(int(n.Namespace.Fd())))
	return errors.Join(err, added)
}
