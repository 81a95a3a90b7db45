# The app that faults strike. A brief pane closes every second. A whole one stays open through
# the run, so state that any fault loses or repeats shows in it.
name: APP
commit_interval: INTERVAL
sources:
  events:
    topic: APP-input
    time: {from: ts, delay: 5s}
streams:
  brief:
    from: events
    window: {tumbling: 30s}
    group_by: [shop]
    select: {count: count(*), total: sum(value)}
    to: APP-brief
  whole:
    from: events
    window: {tumbling: 1000h}
    group_by: [user]
    select: {count: count(*), total: sum(value)}
    to: APP-whole
