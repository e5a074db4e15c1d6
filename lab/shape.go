package lab

import (
	"fmt"

	"github.com/vishvananda/netlink"
)

// Gigabit is the rate of a lab's usual switch, in bytes a second.
const Gigabit = 125_000_000

// Shape has the switch deliver at most so many bytes a second to each host, or with 0 as many as it can.
// Frames count with their headers.
func (l *Lab) Shape(rate uint64) error {
	const burstBytes, queueBytes = 256 << 10, 2 << 20
	for _, host := range l.Hosts() {
		err := l.setPort(host, fmt.Sprintf("set to %d bytes a second the link of", rate), func(port netlink.Link) error {
			bucket := &netlink.Tbf{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: port.Attrs().Index, Parent: netlink.HANDLE_ROOT}}
			if rate == 0 {
				return netlink.QdiscDel(bucket)
			}
			bucket.Rate, bucket.Limit, bucket.Buffer = rate, queueBytes, netlink.Xmittime(rate, burstBytes)
			return netlink.QdiscReplace(bucket)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
