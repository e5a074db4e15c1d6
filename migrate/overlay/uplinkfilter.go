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

// answerTime is how long a pod listens for an answer to a datagram. The relay forgets it then too.
const answerTime = 4 * time.Minute

// filterUplink closes two gaps that the relay leaves. It would pass on a datagram from anyone who
// finds the port that a job sent from. And it would take a packet for a loopback address, which a
// socket bound to the uplink can send, to mean the host's.
func (n Network) filterUplink(index int) (err error) {
	t := &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "uplink"}
	device := binaryutil.NativeEndian.PutUint32(uint32(index))
	leaving, arriving, udp := meta(expr.MetaKeyOIF, device), meta(expr.MetaKeyIIF, device), meta(expr.MetaKeyL4PROTO, []byte{unix.IPPROTO_UDP})
	drop := []expr.Any{verdict(expr.VerdictDrop)}
	// A set, since connection tracking would tax every packet between ranks too.
	asked := &nftables.Set{
		Table: t, Name: "asked", KeyType: nftables.MustConcatSetType(nftables.TypeIPAddr, nftables.TypeInetService),
		Dynamic: true, HasTimeout: true, Timeout: answerTime, Size: 1 << 16,
	}
	replaced := replaceTable(t, func(c *nftables.Conn) {
		err = c.AddSet(asked, nil)
		remember := &expr.Dynset{SrcRegKey: unix.NFT_REG32_00, SetName: asked.Name, SetID: asked.ID, Operation: unix.NFT_DYNSET_OP_UPDATE}
		unasked := &expr.Lookup{SourceRegister: unix.NFT_REG32_00, SetName: asked.Name, SetID: asked.ID, Invert: true}
		addChain(c, t, "output", nftables.ChainHookOutput, nftables.ChainPolicyAccept,
			slices.Concat(leaving, payload(expr.PayloadBaseNetworkHeader, destinationAddress, []byte{127}), drop),
			slices.Concat(leaving, payload(expr.PayloadBaseNetworkHeader, destinationAddress, []byte{0}), drop),
			slices.Concat(leaving, udp, endpoint(destinationAddress, destinationPort), []expr.Any{remember}))
		addChain(c, t, "input", nftables.ChainHookInput, nftables.ChainPolicyAccept,
			slices.Concat(arriving, udp, endpoint(sourceAddress, sourcePort), []expr.Any{unasked}, drop))
	}, nftables.WithNetNSFd(int(n.Namespace.Fd())))
	return errors.Join(err, replaced)
}

// endpoint loads the address and the port at those offsets, as a set's key.
func endpoint(address, port uint32) []expr.Any {
	return []expr.Any{
		&expr.Payload{DestRegister: unix.NFT_REG32_00, Base: expr.PayloadBaseNetworkHeader, Offset: address, Len: 4},
		&expr.Payload{DestRegister: unix.NFT_REG32_01, Base: expr.PayloadBaseTransportHeader, Offset: port, Len: 2},
	}
}
