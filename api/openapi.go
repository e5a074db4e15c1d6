package api

import _ "embed" // for the description

//go:embed openapi.yaml
var openAPI string

// OpenAPI returns the description of every route, in YAML.
func OpenAPI() string { return openAPI }
