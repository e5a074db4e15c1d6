package schedule

import (
	"fmt"
	"slices"
	"strings"

	"lull/model"
)

// hostsNamed keeps a reason short in a large lab.
const hostsNamed = 4

// obstacles groups hosts by what keeps a part off them.
type obstacles []obstacleGroup

type obstacleGroup struct {
	obstacle string
	hosts    []string
}

func (o *obstacles) add(obstacle, host string) {
	i := slices.IndexFunc(*o, func(g obstacleGroup) bool { return g.obstacle == obstacle })
	if i < 0 {
		i, *o = len(*o), append(*o, obstacleGroup{obstacle: obstacle})
	}
	(*o)[i].hosts = append((*o)[i].hosts, host)
}

func (o obstacles) String() string {
	if len(o) == 0 {
		return `"lull hosts" shows what there is`
	}
	groups := make([]string, len(o))
	for i, g := range o {
		groups[i] = nameSome(g.hosts) + ": " + g.obstacle
	}
	return strings.Join(groups, "; ")
}

func nameSome(hosts []string) string {
	if len(hosts) > hostsNamed {
		return fmt.Sprintf("%d hosts", len(hosts))
	}
	return strings.Join(hosts, ", ")
}

// describe says what so many of a request's ranks need.
func describe(r model.Request, ranks int) string {
	text := r.RoomFor(ranks).Describe()
	if r.Hosts > 1 && ranks == r.Ranks {
		text += fmt.Sprintf(" on %d hosts", r.Hosts)
	}
	return text
}
