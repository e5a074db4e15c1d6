// Command lull-worker runs a farm's tasks, one after another, inside a pod.
package main

func main() {}
