package overlay

// MaxDatagram is the UDP payload that fills one of the overlay's frames, after the headers of IPv4 and UDP.
const MaxDatagram = mtu - 20 - 8
