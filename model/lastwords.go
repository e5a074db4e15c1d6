package model

// LastWordsPath is where a farm's worker, in its pod, says why it fails. That becomes its job's reason.
const LastWordsPath = "/lull/run/last-words"
