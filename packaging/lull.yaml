# Lull's settings for this machine. Each is shown with its default. Files named *.yaml in
# /etc/lull/conf.d override this one. After a change, run "systemctl restart lull".
#
# Sizes read as 512M or 4G, and times as 90s, 15m or 2h.

# Whether jobs may run here. Users can submit jobs from this machine either way.
#take_jobs: true

# How many cores jobs may have. The default is all the physical cores; this is an example.
#cores: 4

# The memory that is kept for the person at the desk.
#memory_reserve: 1G

# How long everyone who is logged in must be idle before this machine counts as free.
#idle_after: 15m

# How long after the last logout this machine counts as free.
#idle_after_logout: 1m

# The longest that the person at this machine may keep Lull off it with "lull away". 0 allows no one.
#max_away: 12h

# How long a job with nowhere to go holds its other hosts, before all of it is saved to disk.
#park_after: 30s

# A job that is evicted again and again, each time sooner than this, waits before its next try.
#short_stay: 2m

# How long a host that is cut off may go on with a job under --rerun or --checkpoint-every. Such a
# job begins again without that host 25 seconds later.
#lease: 2m

# The longest that a job under --on-evict signal:NAME may go on, at idle priority, after a login.
#max_grace: 1m

# How often a free machine checks its roles again, and undoes any drift.
#converge_every: 30m

# When roles may make changes that would disturb an idle user who is still logged in. By default
# those wait for the logout; this is an example.
#night_window: 01:00-05:00

# Directories that jobs see, besides /usr, /etc, /opt, their owner's home and their working
# directory. Each must be the same directory on every host, as an NFS mount is.
#shared_dirs: [/home]

# What expressions read as labels.NAME, over those from site.yaml. Parallel jobs are kept on one switch
# and in one room where they can be. The default is none; this is an example.
#labels: {room: b12, switch: s1}

# How long this machine must be free and unwanted, with no one logged in, before it goes to sleep.
# Lull wakes it for jobs and for roles. "lull doctor" checks that it can.
#sleep_after: never

# How it sleeps: suspend or poweroff. The default is suspend, or poweroff if it has a BMC; this is an example.
#sleep_by: poweroff

# How long it may take to wake, before it counts as down.
#wake_within: 5m

# The BMC that switches it on, as USER@HOST or USER@HOST:PORT. Without one it is woken by Wake-on-LAN.
# The password goes in /etc/lull/bmc/NAME on a server, with mode 600. This is an example.
#bmc: admin@10.0.1.7

# Whether to sleep even if the network card's driver offers no Wake-on-LAN, as where the firmware sees to that.
#trust_wake_on_lan: false

# On a server: the port on which users outside the cluster may call with a token, or "off".
#https_port: 7713

# The rest is for the whole lab. Set it on one machine: if several have any of it, the first by name counts.

# The order of the queue: fair-share or fifo.
#policy: fair-share

# How long it takes for past use to count half as much.
#half_life: 7d

# How long a job runs before it may have to give way to someone with less than their share, or "never".
#preempt_after: 15m

# The weight of a user, or of a group as a whole. The default is 1 for each user; this is an example.
#shares: {ada: 2, "@ocean": 3}

# The cores and the jobs that each user may have running. The default is any number; these are examples.
#max_cores: {"*": 32, "@staff": 64}
#max_jobs: 20
