# The CronJob's.
schedule: "* * * * *"
# A change of it rolls the web server's pods, as a new image would.
revision: 1
