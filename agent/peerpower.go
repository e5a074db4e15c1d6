package agent

import "net/http"

const powerRoute = "/v1/power/"

func (a *agent) powerHandler() http.Handler { return http.NewServeMux() }
