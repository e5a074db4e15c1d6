package model

// An EndCommand is what the shared record knows of the command that runs when the job ends.
type EndCommand struct{}
