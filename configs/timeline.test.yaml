app: timeline.yaml
tests:
  - name: a rename reaches every post of the author, and an edit replaces its post
    latest_by: {home-timeline: [_key]}
    input:
      users:
        - {op: r, after: {user_id: 1, name: Ada, suspended: false}}
        - {op: r, after: {user_id: 2, name: Bo, suspended: false}, _partition: 1}
        - {op: u, after: {user_id: 1, name: Ada L., suspended: false}}
      posts:
        - {op: c, after: {post_id: 10, author_id: 1, text: helo, visibility: public}}
        - {op: c, after: {post_id: 11, author_id: 1, text: notes, visibility: public}, _partition: 1}
        - {op: c, after: {post_id: 12, author_id: 2, text: hi, visibility: public}}
        - {op: u, after: {post_id: 10, author_id: 1, text: hello, visibility: public}}
    expect:
      home-timeline:
        - {_key: "10", text: hello, author: Ada L.}
        - {_key: "11", text: notes, author: Ada L.}
        - {_key: "12", text: hi, author: Bo}

  - name: a post leaves when it is deleted or made private, or its author is suspended
    latest_by: {home-timeline: [_key]}
    input:
      users:
        - {op: c, after: {user_id: 1, name: Ada, suspended: false}}
        - {op: c, after: {user_id: 2, name: Spam, suspended: false}}
        - {op: u, after: {user_id: 2, name: Spam, suspended: true}}
      posts:
        - {op: c, after: {post_id: 10, author_id: 1, text: stays, visibility: public}}
        - {op: c, after: {post_id: 11, author_id: 1, text: oops, visibility: public}}
        - {op: c, after: {post_id: 12, author_id: 1, text: diary, visibility: public}}
        - {op: c, after: {post_id: 13, author_id: 2, text: buy now, visibility: public}}
        - {op: d, before: {post_id: 11}, after: null}
        - {op: u, after: {post_id: 12, author_id: 1, text: diary, visibility: private}}
    expect:
      home-timeline: [{post_id: 10, author: Ada}]
