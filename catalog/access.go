package catalog

import (
	"context"
	"fmt"
	"strings"

	"github.com/hashicorp/consul/api"
)

const (
	anonymousAccessor = "00000000-0000-0000-0000-000000000002"
	anonymousPolicy   = "lull-anonymous"
	anonymousRules    = `
node_prefix "" { policy = "read" }
service_prefix "" { policy = "read" }
`
	// A member has a policy of its own, as Consul 1.7 has no node identities.
	memberPolicyPrefix = "lull-member-"
	memberRules        = `
node_prefix "" { policy = "read" }
node %[1]q { policy = "write" }
agent %[1]q { policy = "write" }
session %[1]q { policy = "write" }
service %[2]q { policy = "write" }
key_prefix %[3]q { policy = "write" }
`
)

// An Admin grants and revokes access to the catalog.
type Admin struct {
	catalog *Catalog
	token   string
}

// Admin acts through this catalog's connection, with Consul's management token.
func (c *Catalog) Admin(managementToken string) *Admin {
	return &Admin{catalog: c, token: managementToken}
}

// OpenToAnonymous lets anyone on a member see nodes and services in Consul's UI, and no key.
func (a *Admin) OpenToAnonymous(ctx context.Context) error {
	return call(ctx, func(ctx context.Context) error {
		policies, err := a.replacePolicy(ctx, anonymousPolicy, anonymousRules)
		if err != nil {
			return err
		}
		token := &api.ACLToken{AccessorID: anonymousAccessor, Description: "Anonymous Token", Policies: policies}
		_, _, err = a.catalog.consul.ACL().TokenUpdate(token, a.writing(ctx))
		return err
	})
}

// Admit returns a new token for a host, and revokes any that was made for that name before.
func (a *Admin) Admit(ctx context.Context, host string) (secret string, err error) {
	name := memberPolicy(host)
	err = call(ctx, func(ctx context.Context) error {
		if err := a.deleteTokens(ctx, name); err != nil {
			return err
		}
		policies, err := a.replacePolicy(ctx, name, fmt.Sprintf(memberRules, host, serviceName, rootPrefix))
		if err != nil {
			return err
		}
		token, _, err := a.catalog.consul.ACL().TokenCreate(&api.ACLToken{Description: name, Policies: policies}, a.writing(ctx))
		if err == nil {
			secret = token.SecretID
		}
		return err
	})
	return secret, err
}

// Dismiss revokes a host's token, and removes its records, its drain and its assignments.
func (a *Admin) Dismiss(ctx context.Context, host string) error {
	err := call(ctx, func(ctx context.Context) error {
		if err := a.deleteTokens(ctx, memberPolicy(host)); err != nil {
			return err
		}
		return a.deletePolicy(ctx, memberPolicy(host))
	})
	if err != nil {
		return err
	}
	assignments := &api.KVTxnOp{Verb: api.KVDeleteTree, Key: assignmentsOf(host)}
	_, err = a.catalog.transact(ctx, remove(hostsPrefix+host), remove(drainsPrefix+host), remove(standingsPrefix+host), assignments)
	return err
}

// memberPolicy also serves as the description of the member's token. Consul ignores case in it.
func memberPolicy(host string) string { return memberPolicyPrefix + strings.ToLower(host) }

func (a *Admin) replacePolicy(ctx context.Context, name, rules string) ([]*api.ACLTokenPolicyLink, error) {
	if err := a.deletePolicy(ctx, name); err != nil {
		return nil, err
	}
	policy, _, err := a.catalog.consul.ACL().PolicyCreate(&api.ACLPolicy{Name: name, Rules: rules}, a.writing(ctx))
	if err != nil {
		return nil, err
	}
	return []*api.ACLTokenPolicyLink{{ID: policy.ID}}, nil
}

func (a *Admin) deletePolicy(ctx context.Context, name string) error {
	policies, _, err := a.catalog.consul.ACL().PolicyList(a.reading(ctx))
	for _, policy := range policies {
		if policy.Name == name {
			_, err = a.catalog.consul.ACL().PolicyDelete(policy.ID, a.writing(ctx))
		}
	}
	return err
}

func (a *Admin) deleteTokens(ctx context.Context, description string) error {
	tokens, _, err := a.catalog.consul.ACL().TokenList(a.reading(ctx))
	for _, token := range tokens {
		if err == nil && token.Description == description {
			_, err = a.catalog.consul.ACL().TokenDelete(token.AccessorID, a.writing(ctx))
		}
	}
	return err
}

func (a *Admin) reading(ctx context.Context) *api.QueryOptions {
	options := reading(ctx)
	options.Token = a.token
	return options
}

func (a *Admin) writing(ctx context.Context) *api.WriteOptions {
	return (&api.WriteOptions{Token: a.token}).WithContext(ctx)
}

// LeaveGossip has this machine's Consul agent say goodbye to the others and exit.
func (c *Catalog) LeaveGossip(ctx context.Context) error {
	// Consul lingers for some seconds, to let the news spread.
	ctx, cancel := context.WithTimeout(ctx, 3*callTimeout)
	defer cancel()
	// The client's own Leave takes no context.
	_, err := c.consul.Raw().Write("/v1/agent/leave", nil, nil, writing(ctx))
	return explain(err)
}
