package overlay

import (
	"fmt"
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

// addTable makes a table, or adds to it. After a transaction that deletes anything, the kernel keeps
// the process from changing its user, starting another program or ending for some tens of milliseconds.
func addTable(t *nftables.Table, fill func(*nftables.Conn), options ...nftables.ConnOption) error {
	return transact(func(c *nftables.Conn) {
		c.AddTable(t)
		fill(c)
	}, options...)
}

// replaceTable swaps a table, in one transaction, for what fill adds, or for nothing.
func replaceTable(t *nftables.Table, fill func(*nftables.Conn), options ...nftables.ConnOption) error {
	return transact(func(c *nftables.Conn) {
		c.DelTable(c.AddTable(t))
		if fill != nil {
			c.AddTable(t)
			fill(c)
		}
	}, options...)
}

func transact(change func(*nftables.Conn), options ...nftables.ConnOption) error {
	c, err := nftables.New(append(options, nftables.AsLasting())...)
	if err != nil {
		return fmt.Errorf("cannot reach nftables: %w", err)
	}
	// Closing waits until the kernel has freed the old rules, which a paused job need not.
	defer func() { go c.CloseLasting() }() //nolint:errcheck // nothing is left to undo
	change(c)
	if err := c.Flush(); err != nil {
		return fmt.Errorf("cannot change the nftables rules: %w", err)
	}
	return nil
}

func addChain(c *nftables.Conn, t *nftables.Table, name string, hook *nftables.ChainHook, policy nftables.ChainPolicy, rules ...[]expr.Any) {
	chain := c.AddChain(&nftables.Chain{
		Table: t, Name: name, Type: nftables.ChainTypeFilter,
		Hooknum: hook, Priority: nftables.ChainPriorityFilter, Policy: &policy,
	})
	for _, rule := range rules {
		c.AddRule(&nftables.Rule{Table: t, Chain: chain, Exprs: rule})
	}
}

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

func meta(key expr.MetaKey, value []byte) []expr.Any {
	return []expr.Any{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func payload(base expr.PayloadBase, offset uint32, value []byte) []expr.Any {
	load := &expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(value))}
	return []expr.Any{load, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func verdict(kind expr.VerdictKind) expr.Any { return &expr.Verdict{Kind: kind} }
