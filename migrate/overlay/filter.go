package overlay

import (
	"net/netip"

	"github.com/google/nftables"
	"github.com/google/nftables/binaryutil"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"

	"lull/model"
)

// criuMark is on the packets that CRIU injects to rebuild a half-closed connection.
const criuMark = 0xc114

// Offsets in the headers of IPv4 and UDP.
const (
	sourceAddress, destinationAddress = 12, 16
	sourcePort, destinationPort       = 0, 2
)

func table() *nftables.Table { return &nftables.Table{Family: nftables.TableFamilyINet, Name: "lull"} }

// Block silences the pod, loopback included. From dump to restore its sockets do not exist, and
// the kernel would answer their peers with a reset. Repeating it only repeats a rule.
func (n Network) Block() error {
	return addTable(table(), func(c *nftables.Conn) {
		fromCRIU := append(meta(expr.MetaKeyMARK, binaryutil.NativeEndian.PutUint32(criuMark)), verdict(expr.VerdictAccept))
		addChain(c, table(), "input", nftables.ChainHookInput, nftables.ChainPolicyDrop, fromCRIU)
		addChain(c, table(), "output", nftables.ChainHookOutput, nftables.ChainPolicyDrop, fromCRIU)
	}, nftables.WithNetNSFd(int(n.Namespace.Fd())))
}

// Unblock undoes Block, if need be.
func (n Network) Unblock() error {
	return replaceTable(table(), nil, nftables.WithNetNSFd(int(n.Namespace.Fd())))
}

// Guard has the host drop overlay packets from any machine but the given ones, those that a user
// of one of them could have sent, and those that its own programs send.
func Guard(peers []netip.Addr) error {
	return replaceTable(table(), func(c *nftables.Conn) {
		// A peer cannot be relied on to stop its users: it has no filter once its last pod has left.
		input := [][]expr.Any{toOverlay(
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: sourcePort, Len: 2},
			&expr.Cmp{Op: expr.CmpOpGte, Register: 1, Data: binaryutil.BigEndian.PutUint16(firstUserPort)},
			verdict(expr.VerdictDrop),
		)}
		for _, peer := range peers {
			input = append(input, toOverlay(append(from(peer), verdict(expr.VerdictAccept))...))
		}
		input = append(input, toOverlay(verdict(expr.VerdictDrop)))
		addChain(c, table(), "input", nftables.ChainHookInput, nftables.ChainPolicyAccept, input...)
		// Only a packet from a socket of this namespace has a uid, so the pods' own pass.
		hasOwner := &expr.Meta{Key: expr.MetaKeySKUID, Register: 1}
		addChain(c, table(), "output", nftables.ChainHookOutput, nftables.ChainPolicyAccept, toOverlay(hasOwner, verdict(expr.VerdictDrop)))
	})
}

// Unguard removes the rules of Guard.
func Unguard() error { return replaceTable(table(), nil) }

func toOverlay(then ...expr.Any) []expr.Any {
	rule := meta(expr.MetaKeyL4PROTO, []byte{unix.IPPROTO_UDP})
	rule = append(rule, payload(expr.PayloadBaseTransportHeader, destinationPort, binaryutil.BigEndian.PutUint16(model.OverlayPort))...)
	return append(rule, then...)
}

func from(peer netip.Addr) []expr.Any {
	family, sourceOffset := byte(unix.NFPROTO_IPV4), uint32(sourceAddress)
	if peer.Is6() {
		family, sourceOffset = unix.NFPROTO_IPV6, 8
	}
	return append(meta(expr.MetaKeyNFPROTO, []byte{family}), payload(expr.PayloadBaseNetworkHeader, sourceOffset, peer.AsSlice())...)
}
