package checkup

import (
	"fmt"
	"strings"
	"time"

	"lull/model"
)

// maxSkew is where make on NFS and the order of a job's history begin to go wrong for people.
const maxSkew = 2 * time.Second

// A skew bounds how far another member's clock is ahead. A slow answer only widens it.
type skew struct{ least, most time.Duration }

func (s skew) String() string {
	middle := (s.least/2 + s.most/2).Round(time.Second)
	if middle < 0 {
		return model.FormatTime(-middle) + " behind"
	}
	return model.FormatTime(middle) + " ahead"
}

// blamesClock reports whether this machine's clock rules out the member's certificate, so that its date was never heard.
func (v visit) blamesClock() bool {
	return v.trouble != nil && strings.Contains(v.trouble.Error(), "'s clock")
}

func (r round) checkClocks() []model.Check {
	const name = "clock"
	var differences, others []string
	compared := 0
	for _, v := range r.visits {
		switch {
		case v.skew != nil && (v.skew.least > maxSkew || v.skew.most < -maxSkew):
			differences = append(differences, fmt.Sprintf("%s's is %s", v.Name, v.skew))
		case v.blamesClock():
			differences = append(differences, v.Name+"'s is so far off that a certificate is refused")
		case v.skew != nil:
			compared++
			continue
		default:
			continue
		}
		others = append(others, v.Name)
	}
	if len(others) == 0 {
		return orPassed(nil, compared, name, "it agrees with %s", model.Count(compared, "member"))
	}
	// The majority is taken to be right.
	wrong := list(others)
	if compared == 0 && len(others) == 1 {
		wrong = r.self.Name + " and " + wrong
	} else if len(others) > compared+1 {
		wrong = r.self.Name
	}
	return []model.Check{warning(name, fmt.Sprintf("against %s's clock, %s", r.self.Name, list(differences)),
		fmt.Sprintf(`on %s, run "sudo timedatectl set-ntp true"; after a boot into Windows, see the hardware clock in "timedatectl"`, wrong))}
}
