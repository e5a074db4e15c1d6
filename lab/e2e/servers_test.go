//go:build system

package e2e

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"time"

	"lull/lab"
)

// listen opens a TCP port on the head for the length of the story.
func (s *story) listen() *net.TCPListener {
	s.Helper()
	var listener *net.TCPListener
	s.must(s.lab.InNetwork(lab.Head, func() (err error) {
		listener, err = net.ListenTCP("tcp4", &net.TCPAddr{IP: s.lab.Address(lab.Head).AsSlice()})
		return err
	}))
	s.Cleanup(func() { listener.Close() })
	return listener
}

func (s *story) accept(listener *net.TCPListener) *net.TCPConn {
	s.Helper()
	s.must(listener.SetDeadline(time.Now().Add(patience)))
	conn, err := listener.AcceptTCP()
	s.must(err)
	s.Cleanup(func() { conn.Close() })
	s.must(conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (s *story) readAll(conn net.Conn) string {
	s.Helper()
	text, err := io.ReadAll(conn)
	s.must(err)
	return string(text)
}

func (s *story) send(conn net.Conn, text string) {
	s.Helper()
	_, err := io.WriteString(conn, text)
	s.must(err)
}

// listenUDP opens a UDP port on a host for the length of the story.
func (s *story) listenUDP(host string, address netip.Addr, port uint16) *net.UDPConn {
	s.Helper()
	var conn *net.UDPConn
	s.must(s.lab.InNetwork(host, func() (err error) {
		conn, err = net.ListenUDP("udp4", net.UDPAddrFromAddrPort(netip.AddrPortFrom(address, port)))
		return err
	}))
	s.Cleanup(func() { conn.Close() })
	s.must(conn.SetDeadline(time.Now().Add(patience)))
	return conn
}

func (s *story) receive(conn *net.UDPConn) (string, net.Addr) {
	s.Helper()
	datagram := make([]byte, 512)
	n, from, err := conn.ReadFrom(datagram)
	s.must(err)
	return string(datagram[:n]), from
}

func (s *story) sendTo(conn *net.UDPConn, to net.Addr, text string) {
	s.Helper()
	_, err := conn.WriteTo([]byte(text), to)
	s.must(err)
}

// serveName runs a name server on a host, which knows one name: licence.example.
func (s *story) serveName(host string, at, answer netip.Addr) {
	s.Helper()
	const headerBytes, nameAndTypeA = 12, "\x07licence\x07example\x00\x00\x01"
	conn := s.listenUDP(host, at, 53)
	go func() {
		for query := make([]byte, 512); ; {
			n, from, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			reply := bytes.Clone(query[:n])
			binary.BigEndian.PutUint16(reply[2:], 0x8180) // an answer, with no error
			if bytes.HasPrefix(reply[headerBytes:], []byte(nameAndTypeA)) {
				binary.BigEndian.PutUint16(reply[6:], 1) // one record: the name asked for, its type, class, lifetime and size
				reply = append(append(reply, 0xc0, headerBytes, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4), answer.AsSlice()...)
			}
			_, _ = conn.WriteTo(reply, from) // the job says so if it gets none
		}
	}()
}
