# The posts of a home timeline, each with its author's current name, from a database's change events.
# A rename publishes the author's posts again. A post that is deleted, or whose author is suspended, gets a null value.
name: timeline

tables:
  posts: {format: debezium-json, key: [post_id]}
  users: {format: debezium-json, key: [user_id]}

streams:
  home:
    from: posts
    join: {with: users, using: {author_id: user_id}}
    where: visibility = 'public' and not users.suspended
    select:
      post_id: post_id
      text: text
      author: users.name
    to: home-timeline
