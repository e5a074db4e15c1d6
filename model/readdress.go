package model

// Readdress gives a host its new address wherever the job refers to it.
func (j *Job) Readdress(host Place) {
	update := func(place *Place) {
		if place.Name == host.Name {
			*place = host
		}
	}
	updateHolders := func(image Image) {
		for i := range image.Holders {
			update(&image.Holders[i].Place)
		}
	}
	for i := range j.Parts {
		update(&j.Parts[i].Host)
		update(&j.Parts[i].Target)
		if image := j.Parts[i].Image; image != nil {
			updateHolders(*image)
		}
	}
	for _, checkpoint := range j.Checkpoints {
		for _, image := range checkpoint.Images {
			updateHolders(image)
		}
	}
	// Until a farm ends, its keepers are its writer's to change, who names them anew with each term and copy.
	if farm := j.Farm(); farm != nil && j.Over() {
		update(&farm.Keepers.Writer)
		update(&farm.Keepers.Copy)
	}
}
