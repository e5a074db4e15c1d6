package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/pem"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"time"

	"lull/api"
	"lull/catalog"
)

const tokenValid = "valid"

// tokenName is too short for a token, so that one which is given by mistake is neither stored nor repeated.
// Compiled with the package, it would hold each of a pod's helpers up for a millisecond.
func tokenName() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN][\pL\pN._@-]{0,39}$`) }

func (s *server) tokenRoutes() []route {
	return []route{
		{"POST /v1/tokens", anyone, api.RequestTime, s.createToken},
		{"GET /v1/tokens", anyone, api.RequestTime, s.listTokens},
		{"DELETE /v1/tokens/{token}", anyone, api.RequestTime, s.revokeToken},
		{"GET /v1/authority", anyone, api.RequestTime, s.authority},
	}
}

func tokenInfo(t catalog.Token) api.TokenInfo {
	info := api.TokenInfo{ID: api.TokenID(t.Hash), Name: t.Name, User: t.User, Admin: t.Admin, Metrics: t.ForMetrics(), Created: t.Created, Expires: t.Expires, State: tokenValid}
	if t.Void {
		info.State = "void"
	} else if time.Now().After(t.Expires) {
		info.State = "expired"
	}
	return info
}

func isSpent(t catalog.Token) bool { return tokenInfo(t).State != tokenValid }

func (s *server) createToken(r *http.Request) (any, error) {
	var order api.TokenOrder
	if err := decode(r, &order); err != nil {
		return nil, err
	}
	record, err := tokenFor(r, order)
	if err != nil {
		return nil, err
	}
	token, err := s.newToken(r.Context())
	if err != nil {
		return nil, err
	}
	if record.Hash = token.Hash(); order.Metrics {
		record.Hash = catalog.MetricsHash(record.Hash)
	}
	if err := s.storeToken(r.Context(), record); err != nil {
		return nil, err
	}
	slog.Info("made a token", "id", token.ID(), "user", record.User, "admin", record.Admin, "metrics", order.Metrics, "expires", record.Expires)
	made := api.NewToken{TokenInfo: tokenInfo(record), Token: token.Text()}
	for _, server := range token.Servers {
		made.URLs = append(made.URLs, "https://"+server.String())
	}
	return made, nil
}

// tokenFor gives the record, less its hash, of a token that the caller may have.
func tokenFor(r *http.Request, order api.TokenOrder) (record catalog.Token, err error) {
	who := callerOf(r)
	switch life := order.ExpiresSeconds; {
	case order.Name != "" && !tokenName().MatchString(order.Name):
		return record, refuse(http.StatusBadRequest, "cannot make the token: --name is not one word of up to 40 letters, digits, dots and dashes; give one such as laptop")
	case life != 0 && life < 1 || life > api.MaxTokenLife.Seconds():
		return record, refuse(http.StatusBadRequest, "cannot make the token: --expires is out of range; give a time from 1s to %dd", api.MaxTokenLife/(24*time.Hour))
	case order.Metrics && order.Admin:
		return record, refuse(http.StatusBadRequest, "cannot make the token: one for --metrics has no other rights; leave out --admin")
	case who.uid == 0 && !order.Metrics:
		return record, refuse(http.StatusForbidden, "cannot make a token for root; run this without sudo, and give --admin if you are in the group %s and need its rights", adminGroup)
	case who.isJob():
		// A token would otherwise outlive its revocation by way of a job.
		return record, refuse(http.StatusForbidden, "cannot make a token from within a job; log in on one of the cluster's machines, and run this there")
	}
	name := who.name(r.Context())
	now := time.Now().Truncate(time.Second)
	life := cmp.Or(time.Duration(order.ExpiresSeconds*float64(time.Second)), api.DefaultTokenLife)
	record = catalog.Token{Name: order.Name, User: name, UID: who.uid, Admin: order.Admin, Created: now, Expires: now.Add(life)}
	if order.Admin {
		if err := requireAdmin(r, "cannot make the token: --admin is for admins"); err != nil {
			return record, err
		}
	}
	if who.uid != 0 {
		_, err = bearerOf(r.Context(), record)
	}
	return record, err
}

func (s *server) newToken(ctx context.Context) (api.Token, error) {
	token := api.Token{TokenHead: api.TokenHead{CA: sha256.Sum256(s.CA)}}
	_, _ = rand.Read(token.Secret[:]) // It never fails.
	servers, err := s.Catalog.HTTPSServers(ctx)
	if err == nil && len(servers) == 0 {
		err = refuse(http.StatusForbidden, "cannot make the token: HTTPS is off on every server; ask an admin to set https_port in /etc/lull/lull.yaml on one")
	}
	for _, server := range servers {
		named := api.TokenServer{Address: server.Address.As16(), Port: server.Port}
		key, _ := hex.DecodeString(server.Key) // A key that is damaged matches no server.
		copy(named.Key[:], key)
		token.Servers = append(token.Servers, named)
	}
	return token, err
}

// storeToken drops the user's spent tokens, which were kept only to say why they are refused.
func (s *server) storeToken(ctx context.Context, record catalog.Token) error {
	all, err := s.Catalog.Tokens(ctx)
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(all, isSpent)) >= api.MaxTokens {
		return refuse(http.StatusConflict, `cannot make the token: the cluster has %d, which is its limit; ask an admin to revoke some from "lull token list --all"`, api.MaxTokens)
	}
	return s.Catalog.UpdateTokens(ctx, record.UID, func(tokens *[]catalog.Token) error {
		*tokens = slices.DeleteFunc(*tokens, isSpent)
		if len(*tokens) >= api.MaxTokensPerUser {
			return refuse(http.StatusConflict, `cannot make the token: you have %d, which is the limit; revoke one from "lull token list"`, api.MaxTokensPerUser)
		}
		if record.Name != "" && slices.ContainsFunc(*tokens, func(t catalog.Token) bool { return t.Name == record.Name }) {
			return refuse(http.StatusConflict, `cannot make the token: you have one named %s; give another --name, or run "lull token revoke %[1]s" first`, record.Name)
		}
		*tokens = append(*tokens, record)
		return nil
	})
}

func (s *server) listTokens(r *http.Request) (any, error) {
	tokens, err := s.Catalog.Tokens(r.Context())
	if err != nil {
		return nil, err
	}
	all := r.URL.Query().Get("all") == "true"
	if all {
		if err := requireAdmin(r, "cannot list everyone's tokens: that is for admins"); err != nil {
			return nil, err
		}
	}
	var infos []api.TokenInfo
	for _, token := range tokens {
		if all || token.UID == callerOf(r).uid {
			infos = append(infos, tokenInfo(token))
		}
	}
	slices.SortFunc(infos, func(a, b api.TokenInfo) int { return cmp.Compare(a.ID, b.ID) })
	return paged(r, infos, func(t api.TokenInfo) string { return t.ID })
}

func (s *server) revokeToken(r *http.Request) (any, error) {
	who, wanted := callerOf(r), r.PathValue("token")
	if !tokenName().MatchString(wanted) {
		return nil, refuse(http.StatusBadRequest, `cannot revoke the token: that is no id or name; give one from "lull token list"`)
	}
	tokens, err := s.Catalog.Tokens(r.Context())
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(tokens, func(t catalog.Token) bool { return api.TokenID(t.Hash) == wanted })
	if i < 0 {
		i = slices.IndexFunc(tokens, func(t catalog.Token) bool { return t.UID == who.uid && t.Name == wanted })
	}
	if i < 0 {
		return nil, refuse(http.StatusNotFound, `there is no token %s; "lull token list" shows yours`, wanted)
	}
	token := tokens[i]
	if token.UID != who.uid {
		if err := requireAdmin(r, "cannot revoke token "+wanted+": that is for its user and for admins"); err != nil {
			return nil, err
		}
	}
	err = s.Catalog.UpdateTokens(r.Context(), token.UID, func(tokens *[]catalog.Token) error {
		*tokens = slices.DeleteFunc(*tokens, func(t catalog.Token) bool { return t.Hash == token.Hash })
		return nil
	})
	if err != nil {
		return nil, err
	}
	info := tokenInfo(token)
	info.State = "revoked"
	slog.Info("revoked a token", "id", info.ID, "user", token.User, "by", who.uid)
	return info, nil
}

func (s *server) authority(*http.Request) (any, error) {
	return api.Authority{Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.CA}))}, nil
}
