package catalog

import (
	"context"
	"fmt"
	"slices"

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
	memberRules = `
node_prefix "" { policy = "read" }
node %[1]q { policy = "write" }
agent %[1]q { policy = "write" }
session %[1]q { policy = "write" }
service %[2]q { policy = "write" }
service_prefix %[5]q { policy = "write" }
key_prefix %[3]q { policy = "write" }
key %[4]q { policy = "read" }
`
)

// An Admin is a Catalog that also grants and revokes access. Only servers have one.
type Admin struct{ *Catalog }

// OpenAdmin is Open for a configuration that has Consul's management token.
func OpenAdmin(config Config) (*Admin, error) {
	catalog, err := Open(config)
	return &Admin{catalog}, err
}

// OpenToAnonymous lets anyone on a member see nodes and services in Consul's UI, and no key.
func (a *Admin) OpenToAnonymous(ctx context.Context) error {
	return call(ctx, func(ctx context.Context) error {
		policies, err := a.ensurePolicy(ctx, anonymousPolicy, anonymousRules)
		if err != nil {
			return err
		}
		token := &api.ACLToken{AccessorID: anonymousAccessor, Description: "Anonymous Token", Policies: policies}
		_, _, err = a.consul.ACL().TokenUpdate(token, writing(ctx))
		return err
	})
}

// Admit makes the secret a member's token, unless the member has one. It brings the policy of an
// earlier release up to date.
func (a *Admin) Admit(ctx context.Context, member Enrolment, secret string) error {
	name := memberPolicy(member)
	return call(ctx, func(ctx context.Context) error {
		policies, err := a.ensurePolicy(ctx, name, fmt.Sprintf(memberRules, member.Name, serviceName, rootPrefix, rosterKey, hostServicePrefix))
		if err != nil {
			return err
		}
		tokens, err := a.tokensFor(ctx, name)
		if err == nil && len(tokens) == 0 {
			_, _, err = a.consul.ACL().TokenCreate(&api.ACLToken{SecretID: secret, Description: name, Policies: policies}, writing(ctx))
		}
		return err
	})
}

// Dismiss deletes a member's token and then its policy. A token that had lost its policy would
// be shown an empty catalog, and not be refused.
func (a *Admin) Dismiss(ctx context.Context, member Enrolment) error {
	name := memberPolicy(member)
	return call(ctx, func(ctx context.Context) error {
		tokens, err := a.tokensFor(ctx, name)
		if err != nil {
			return err
		}
		for _, token := range tokens {
			if _, err := a.consul.ACL().TokenDelete(token.AccessorID, writing(ctx)); err != nil {
				return err
			}
		}
		id, err := a.policyID(ctx, name)
		if id != "" {
			_, err = a.consul.ACL().PolicyDelete(id, writing(ctx))
		}
		return err
	})
}

// memberPolicy also describes the member's token. It has the key, so that a late Dismiss spares
// the next holder of the name.
func memberPolicy(member Enrolment) string { return "lull-member-" + member.Name + "-" + member.Key }

func (a *Admin) ensurePolicy(ctx context.Context, name, rules string) ([]*api.ACLTokenPolicyLink, error) {
	id, err := a.policyID(ctx, name)
	if err != nil {
		return nil, err
	}
	policy := &api.ACLPolicy{ID: id, Name: name, Rules: rules}
	if id == "" {
		policy, _, err = a.consul.ACL().PolicyCreate(policy, writing(ctx))
	} else if stored, _, readErr := a.consul.ACL().PolicyRead(id, reading(ctx)); readErr == nil && stored.Rules != rules {
		_, _, err = a.consul.ACL().PolicyUpdate(policy, writing(ctx))
	}
	if err != nil {
		return nil, err
	}
	return []*api.ACLTokenPolicyLink{{ID: policy.ID}}, nil
}

// policyID is empty if there is no such policy. Consul 1.7 cannot read one by name.
func (a *Admin) policyID(ctx context.Context, name string) (string, error) {
	policies, _, err := a.consul.ACL().PolicyList(reading(ctx))
	if i := slices.IndexFunc(policies, func(p *api.ACLPolicyListEntry) bool { return p.Name == name }); i >= 0 {
		return policies[i].ID, nil
	}
	return "", err
}

func (a *Admin) tokensFor(ctx context.Context, description string) ([]*api.ACLTokenListEntry, error) {
	tokens, _, err := a.consul.ACL().TokenList(reading(ctx))
	return slices.DeleteFunc(tokens, func(t *api.ACLTokenListEntry) bool { return t.Description != description }), err
}
