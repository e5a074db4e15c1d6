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

# How long a job with nowhere to go holds its other hosts, before all of it is saved to disk.
#park_after: 30s

# A job that is evicted again and again, each time sooner than this, waits before its next try.
#short_stay: 2m

# How long a host that is cut off may go on with a job under --rerun or --checkpoint-every. Such a
# job begins again without that host 25 seconds later.
#lease: 2m

# How often a free machine checks its roles again, and undoes any drift.
#converge_every: 30m

# When roles may make changes that would disturb an idle user who is still logged in. By default
# those wait for the logout; this is an example.
#night_window: 01:00-05:00

# Directories that jobs see, besides /usr, /etc, /opt, their owner's home and their working
# directory. Each must be the same directory on every host, as an NFS mount is.
#shared_dirs: [/home]
