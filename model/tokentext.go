package model

import (
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"strings"
)

// SiteTokenWarning is for a member that has gone from a cluster in the site's Consul.
const SiteTokenWarning = "its token for the site's Consul still works, and could forge jobs; have it deleted, unless other members use it"

// TokenText writes a head and a list of servers, both of types of a fixed size, as a person can
// carry them. It ends in a checksum, so that a slip in copying is told from a refusal.
func TokenText[Head, Server any](prefix string, head Head, servers []Server) string {
	// Append fails only for a type of no fixed size.
	body, _ := binary.Append(nil, binary.BigEndian, head)
	body, _ = binary.Append(body, binary.BigEndian, servers)
	return prefix + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint32(body, crc32.ChecksumIEEE(body)))
}

// ReadTokenText undoes TokenText, however a mail program has wrapped the text or a Windows shell has saved it.
func ReadTokenText[Head, Server any](prefix, text string) (head Head, servers []Server, whole bool) {
	// What is left of UTF-16 without its mark and its zeros is ASCII.
	text = strings.NewReplacer("\ufeff", "", "\xff\xfe", "", "\xfe\xff", "", "\x00", "").Replace(text)
	text = strings.Trim(strings.Join(strings.Fields(text), ""), "\"'`“”‘’<>.,;")
	body, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, prefix))
	read, err := binary.Decode(body, binary.BigEndian, &head)
	if err != nil {
		return head, nil, false
	}
	servers = make([]Server, (len(body)-read)/binary.Size(new(Server)))
	_, err = binary.Decode(body[read:], binary.BigEndian, servers)
	return head, servers, err == nil && len(servers) > 0 && TokenText(prefix, head, servers) == text
}
