// Package apitest holds an agent's real answers against the OpenAPI description. Only tests import it.
package apitest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"lull/api"
)

// A Contract is the description, made strict: an answer may have no field that it lacks.
type Contract struct {
	routes     *http.ServeMux
	operations map[string]*openapi3.Operation
}

// Load fails unless the description is valid OpenAPI.
func Load(ctx context.Context) (*Contract, error) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(api.OpenAPI()))
	if err != nil {
		return nil, err
	}
	if err := document.Validate(ctx); err != nil {
		return nil, err
	}
	for _, schema := range document.Components.Schemas {
		if schema.Value.Type.Is("object") {
			schema.Value.WithoutAdditionalProperties()
		}
	}
	contract := &Contract{routes: http.NewServeMux(), operations: map[string]*openapi3.Operation{}}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			contract.routes.Handle(method+" "+path, http.NotFoundHandler())
			contract.operations[method+" "+path] = operation
		}
	}
	return contract, nil
}

// Check reports how an answer, or a part of a stream that has whole lines, departs from the description.
func (c *Contract) Check(request *http.Request, status int, contentType string, body []byte) error {
	_, pattern := c.routes.Handler(request)
	operation := c.operations[pattern]
	if operation == nil {
		return fmt.Errorf("%s %s is not described", request.Method, request.URL)
	}
	response := operation.Responses.Status(status)
	if response == nil || response.Value.Content[contentType] == nil {
		return fmt.Errorf("%s is not described as answering %d with %s: %s", pattern, status, contentType, body)
	}
	if !strings.HasSuffix(contentType, "json") {
		return nil
	}
	for line := range bytes.Lines(body) {
		var value any
		err := json.Unmarshal(line, &value)
		if err == nil {
			err = response.Value.Content[contentType].Schema.Value.VisitJSON(value, openapi3.MultiErrors())
		}
		if err != nil {
			return fmt.Errorf("%s answered %s: %w", pattern, line, err)
		}
	}
	return nil
}
