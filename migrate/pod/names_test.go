package pod

import "testing"

func TestAPodHasItsOwnNamesAndThoseOfItsHostsThatItCanReach(t *testing.T) {
	got := podHosts(`127.0.0.1	localhost
127.0.1.1	desk7.example desk7
::1 localhost ip6-localhost
0.0.0.0 adverts.example
# 10.0.0.4 retired
10.0.0.5	licence flexlm # in the basement
10.0.0.6 Pod1 printer
10.0.0.7 pod0
10.0.0.8 pod2`, 2)
	const want = `127.0.0.1 localhost
198.19.88.1 pod0
198.19.88.2 pod1
10.0.0.5 licence flexlm
10.0.0.6 printer
10.0.0.8 pod2
`
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAPodAsksTheRelayAndThenItsHostsSpareServers(t *testing.T) {
	const relay = "nameserver 198.19.89.3\n"
	for host, want := range map[string]string{
		"": relay,
		"# resolved\nnameserver 127.0.0.53\noptions edns0 trust-ad\nsearch a.example b.example":      relay + "options edns0 trust-ad\nsearch a.example b.example\n",
		"nameserver fe80::1%eth0\nnameserver 10.0.0.1\nnameserver 127.0.0.1\nnameserver\t10.0.0.2\n": relay + "nameserver 10.0.0.2\n",
	} {
		if got := podResolver(host); got != want {
			t.Errorf("from %q: got %q, want %q", host, got, want)
		}
	}
}
