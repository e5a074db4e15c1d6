package server

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"gopkg.in/yaml.v3"

	"lull/api"
	"lull/api/apitest"
	"lull/model"
)

var update = flag.Bool("update", false, "rewrite api/openapi.yaml")

// lines is a body of JSON lines, each of which is one of these.
type lines []any

// A document is a body of this media type, which is not JSON.
type document string

func TestOpenAPIDescribesTheRoutesAndTheirTypes(t *testing.T) {
	var text bytes.Buffer
	text.WriteString("# Written by \"go test ./agent/server -run OpenAPI -update\", from the routes and the Go types.\n")
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(describe(t)); err != nil || t.Failed() {
		t.Fatal("cannot make the description", err)
	}
	if *update {
		if err := os.WriteFile("../../api/openapi.yaml", text.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := udiff.Unified("api/openapi.yaml", "the code", api.OpenAPI(), text.String()); diff != "" {
		t.Errorf("the description is out of date; run this test with -update\n%s", diff)
	} else if _, err := apitest.Load(t.Context()); err != nil {
		t.Error(err)
	}
}

// The description takes an answer's type from the client's method, so that must call the route.
func TestTheClientCallsEachRouteAsDescribed(t *testing.T) {
	requests := make(chan *http.Request, 1)
	mux := http.NewServeMux()
	for _, route := range new(server).allRoutes() {
		mux.HandleFunc(route.pattern, func(http.ResponseWriter, *http.Request) {})
	}
	l := listen(t)
	go http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { //nolint:errcheck // It ends with the listener.
		requests <- r
		w.WriteHeader(http.StatusTeapot)
	}))
	for _, op := range operations() {
		if op.method == "" {
			continue
		}
		callWithAnything(t.Context(), reflect.ValueOf(api.NewClient(l.Addr().String())).MethodByName(op.method))
		if len(requests) == 0 {
			t.Fatalf("%s made no request", op.method)
		}
		request := <-requests
		var described []string
		for _, parameter := range op.parameters() {
			described = append(described, parameter.name)
		}
		slices.Sort(described)
		if _, pattern := mux.Handler(request); pattern != op.pattern || !slices.Equal(described, slices.Sorted(maps.Keys(request.URL.Query()))) {
			t.Errorf("%s calls %s %s; want %s with %s", op.method, request.Method, request.URL, op.pattern, described)
		}
	}
}

func callWithAnything(ctx context.Context, method reflect.Value) {
	arguments := []reflect.Value{reflect.ValueOf(ctx)}
	for _, kind := range slices.Collect(method.Type().Ins())[1:] {
		argument := reflect.New(kind).Elem()
		switch kind.Kind() {
		case reflect.String:
			argument.SetString("x")
		case reflect.Struct:
			for field, value := range argument.Fields() {
				if field.Type == reflect.TypeFor[time.Time]() {
					value.Set(reflect.ValueOf(time.Now()))
				}
			}
		case reflect.Func:
			argument = reflect.MakeFunc(kind, func([]reflect.Value) []reflect.Value { return nil })
		}
		arguments = append(arguments, argument)
	}
	if result := method.Call(arguments)[0]; result.Kind() == reflect.Func {
		for range result.Seq2() {
			break
		}
	}
}

// result is the type of the answer or, if that is paged, of its items.
func (op operation) result() (result reflect.Type, isPaged bool) {
	if op.answer != nil {
		return reflect.TypeOf(op.answer), false
	}
	method, _ := reflect.TypeFor[*api.Client]().MethodByName(op.method)
	switch result = method.Type.Out(0); {
	case result.Kind() == reflect.Func:
		return result.In(0).In(0), true
	case result.Kind() == reflect.Slice && strings.HasPrefix(op.pattern, http.MethodGet):
		return result.Elem(), true
	}
	return result, false
}

func (op operation) parameters() []parameter {
	if _, isPaged := op.result(); isPaged {
		return append(slices.Clip(op.query), parameter{name: "limit"}, parameter{name: "cursor"})
	}
	return op.query
}

func describe(t *testing.T) any {
	s, paths, routes := newSchemas(t), map[string]object{}, new(server).allRoutes()
	bodies := map[string]object{}
	s.taken = true
	for _, op := range operations() {
		if op.body != nil {
			bodies[op.pattern] = object{"required": true, "content": s.content(op.body)}
		}
	}
	s.taken = false
	for _, op := range operations() {
		i := slices.IndexFunc(routes, func(r route) bool { return r.pattern == op.pattern })
		if i < 0 {
			t.Errorf("%s is described, and is no route", op.pattern)
			continue
		}
		method, path, _ := strings.Cut(op.pattern, " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = s.operation(op, routes[i], bodies[op.pattern])
		routes = slices.Delete(routes, i, i+1)
	}
	for _, route := range routes {
		t.Errorf("%s is not described; add it to operations", route.pattern)
	}
	return struct{ Openapi, Info, Servers, Security, Paths, Components any }{
		"3.1.0",
		object{"title": "Lull", "version": "1", "description": "The API of Lull's agent, on the Unix socket " + api.SocketPath +
			" of any member, or with a token over HTTPS on a server. docs/api.md has its rules and limits. Each operation's x-access says who may call it, " +
			"and x-time-limit-s how long it may take. Answers may gain fields and values; a request with an unknown field is refused."},
		[]object{
			{"url": "http://agent", "description": "The Unix socket."},
			{"url": fmt.Sprintf("https://{server}:%d", model.HTTPSPort), "variables": object{"server": object{"default": "localhost"}}},
		},
		[]object{{}, {"token": []string{}}},
		paths, s.components(),
	}
}

func (s *schemas) content(value any) object {
	switch value := value.(type) {
	case string:
		return object{"application/yaml": object{"schema": object{"type": "object"}}}
	case prometheusText:
		return s.content(document("text/plain; version=0.0.4; charset=utf-8"))
	case document:
		return object{string(value): object{"schema": object{"type": "string"}}}
	case api.Archive:
		return object{"application/zip": object{}}
	case lines:
		var choices []object
		for _, line := range value {
			choices = append(choices, s.of(reflect.TypeOf(line)))
		}
		return object{"application/x-ndjson": object{"schema": object{"anyOf": choices}}}
	}
	return object{"application/json": object{"schema": s.of(reflect.TypeOf(value))}}
}

func (s *schemas) operation(op operation, r route, body object) any {
	result, isPaged := op.result()
	if op.answer == nil {
		op.answer = reflect.Zero(result).Interface()
	}
	content := s.content(op.answer)
	if isPaged {
		page := s.structure(reflect.TypeFor[api.Page[any]]())
		page["properties"].(object)["items"] = s.of(reflect.SliceOf(result))
		s.made[result.Name()+"Page"] = page
		content = object{"application/json": object{"schema": object{"$ref": "#/components/schemas/" + result.Name() + "Page"}}}
	}
	parameters, statuses := []object{}, append([]int{401, 403, 429, 500, 503}, op.refusals...)
	for _, match := range regexp.MustCompile(`{(\w+)}`).FindAllStringSubmatch(op.pattern, -1) {
		kind := cmp.Or(map[string]string{"token": "string"}[match[1]], "integer")
		parameters, statuses = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": kind}}), append(statuses, 404)
	}
	for _, p := range op.parameters() {
		if p.kind == "" {
			parameters = append(parameters, object{"$ref": "#/components/parameters/" + p.name})
		} else {
			parameters = append(parameters, object{"name": p.name, "in": "query", "required": p.required, "description": p.description, "schema": object{"type": p.kind}})
		}
	}
	if result == reflect.TypeFor[api.Receipt]() {
		parameters = append(parameters, object{"$ref": "#/components/parameters/key"})
	}
	responses := object{"200": object{"description": "Done.", "content": content}}
	for status, applies := range map[int]bool{400: len(parameters) > 0 || body != nil, 412: r.access != anyoneAnywhere, 413: body != nil} {
		if applies {
			statuses = append(statuses, status)
		}
	}
	for _, status := range statuses {
		responses[fmt.Sprint(status)] = object{"$ref": fmt.Sprint("#/components/responses/", status)}
	}
	return struct {
		ID          string   `yaml:"operationId"`
		Summary     string   `yaml:"summary"`
		Description string   `yaml:"description,omitempty"`
		Access      string   `yaml:"x-access"`
		Limit       float64  `yaml:"x-time-limit-s"`
		Parameters  []object `yaml:"parameters,omitempty"`
		Body        object   `yaml:"requestBody,omitempty"`
		Responses   object   `yaml:"responses"`
	}{
		cmp.Or(op.method, "OpenAPI"), op.summary, op.details,
		map[access]string{anyoneAnywhere: "anyone, even before the machine is a member", anyone: "anyone", ownerOrAdmin: "the job's owner, or an admin", adminOnly: "an admin"}[r.access],
		r.limit.Seconds(), parameters, body, responses,
	}
}

func (s *schemas) components() object {
	responses := object{}
	for status, meaning := range map[int]string{
		400: "The request is wrong.",
		401: "Over HTTPS: the token is missing, revoked or expired.",
		403: "The caller may not do this.",
		404: "There is no such thing.",
		409: "It cannot be done as things stand.",
		412: "The machine is not a member of a cluster.",
		413: "The request is too large.",
		422: "The key was used for another submission.",
		429: "Too much is under way. Nothing was done; try again.",
		500: "Something failed in the agent.",
		503: "Consul or another host is away. A change may have been stored all the same.",
	} {
		responses[fmt.Sprint(status)] = object{"description": meaning, "content": s.content(api.Error{})}
	}
	return object{
		"schemas": s.made, "responses": responses,
		"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "description": `From "lull token create". The socket needs none.`}},
		"parameters": object{
			"limit": object{"name": "limit", "in": "query", "description": "The most items wanted.",
				"schema": object{"type": "integer", "minimum": 1, "maximum": api.MaxPageSize, "default": api.DefaultPageSize}},
			"cursor": object{"name": "cursor", "in": "query", "description": "The next of the page before.", "schema": object{"type": "string"}},
			"key": object{"name": api.KeyHeader, "in": "header", "description": "In place of the field idempotency_key.",
				"schema": object{"type": "string", "maxLength": api.MaxKeyBytes}},
		},
	}
}
