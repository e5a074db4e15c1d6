package overlay

import (
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// SendFrom has the device send from another of the host's addresses than the one that Create gave it.
func (n Network) SendFrom(local netip.Addr) error {
	var device netlink.Link
	err := n.with(func(h *netlink.Handle) (err error) {
		device, err = h.LinkByIndex(deviceIndex)
		return err
	})
	if vxlan, ok := device.(*netlink.Vxlan); err != nil || !ok || vxlan.SrcAddr.Equal(local.AsSlice()) {
		return err
	}
	socket, err := nl.GetNetlinkSocketAt(netns.NsHandle(n.Namespace.Fd()), netns.None(), unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer socket.Close()
	// The library's own LinkModify sends every attribute, and the kernel refuses most of them.
	request := nl.NewNetlinkRequest(unix.RTM_NEWLINK, unix.NLM_F_ACK)
	request.Sockets = map[int]*nl.SocketHandle{unix.NETLINK_ROUTE: {Socket: socket}}
	link := nl.NewIfInfomsg(unix.AF_UNSPEC)
	link.Index = deviceIndex
	attribute := nl.IFLA_VXLAN_LOCAL
	if local.Is6() {
		attribute = nl.IFLA_VXLAN_LOCAL6
	}
	info := nl.NewRtAttr(unix.IFLA_LINKINFO, nil)
	info.AddRtAttr(nl.IFLA_INFO_KIND, nl.NonZeroTerminated(device.Type()))
	info.AddRtAttr(nl.IFLA_INFO_DATA, nil).AddRtAttr(attribute, local.AsSlice())
	request.AddData(link)
	request.AddData(info)
	if _, err := request.Execute(unix.NETLINK_ROUTE, 0); err != nil {
		return fmt.Errorf("cannot have the VXLAN device send from %s: %w", local, err)
	}
	return nil
}
