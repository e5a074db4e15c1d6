package overlay

import (
	"fmt"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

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

func meta(key expr.MetaKey, value []byte) []expr.Any {
	return []expr.Any{&expr.Meta{Key: key, Register: 1}, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func payload(base expr.PayloadBase, offset uint32, value []byte) []expr.Any {
	load := &expr.Payload{DestRegister: 1, Base: base, Offset: offset, Len: uint32(len(value))}
	return []expr.Any{load, &expr.Cmp{Op: expr.CmpOpEq, Register: 1, Data: value}}
}

func verdict(kind expr.VerdictKind) expr.Any { return &expr.Verdict{Kind: kind} }

// newSet describes a set that rules add to, of four bytes and a port.
func newSet(t *nftables.Table, name string, first nftables.SetDatatype, lifetime time.Duration) *nftables.Set {
	return &nftables.Set{
		Table: t, Name: name, KeyType: nftables.MustConcatSetType(first, nftables.TypeInetService),
		Dynamic: true, HasTimeout: true, Timeout: lifetime, Size: 1 << 16,
	}
}

// key loads the four bytes and the port at those offsets, for in, notIn and addTo.
func key(base expr.PayloadBase, offset, port uint32) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: unix.NFT_REG32_00, Base: base, Offset: offset, Len: 4},
		&expr.Payload{DestRegister: unix.NFT_REG32_01, Base: expr.PayloadBaseTransportHeader, Offset: port, Len: 2},
	}
}

func in(set *nftables.Set) expr.Any {
	return &expr.Lookup{SourceRegister: unix.NFT_REG32_00, SetName: set.Name, SetID: set.ID}
}

func notIn(set *nftables.Set) expr.Any {
	return &expr.Lookup{SourceRegister: unix.NFT_REG32_00, SetName: set.Name, SetID: set.ID, Invert: true}
}

func addTo(set *nftables.Set) expr.Any {
	return &expr.Dynset{SrcRegKey: unix.NFT_REG32_00, SetName: set.Name, SetID: set.ID, Operation: unix.NFT_DYNSET_OP_UPDATE}
}
