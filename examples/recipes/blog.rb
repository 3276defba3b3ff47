# A blog. One row is one post, with a family for each part that is read or
# changed by itself. The key is the author, then the time counted backwards, so
# that an author's newest post comes first.
posts = create 'BlogPosts', 'AuthorInfo', {NAME => 'PostContent', VERSIONS => 5}, 'PostMeta'

[
  ['alice', 'Alice', Time.utc(2024, 3, 1), 'Choosing a row key'],
  ['alice', 'Alice', Time.utc(2024, 4, 1), 'Families are not columns'],
  ['alice2', '李雷', Time.utc(2024, 5, 1), '宽表入门'],
].each do |author, name, published, title|
  millis = published.to_i * 1000
  row = "#{author}:#{Long::MAX_VALUE - millis}"
  posts.put row, 'AuthorInfo:name', name, millis
  posts.put row, 'PostContent:title', title, millis
  posts.put row, 'PostContent:body', 'First draft.', millis
  posts.put row, 'PostMeta:tags', 'hbase', millis
end

# An edit is a new version, and a view is an atomic increment.
post = "alice:#{Long::MAX_VALUE - Time.utc(2024, 3, 1).to_i * 1000}"
posts.put post, 'PostContent:body', 'Second draft.'
posts.append post, 'PostMeta:tags', ',design'
3.times { posts.incr post, 'PostMeta:views' }

# The colon in the prefix keeps alice2 out of alice's list.
puts "Alice's posts, newest first"
posts.scan ROWPREFIXFILTER => 'alice:', COLUMNS => 'PostContent:title'

puts 'The history of one post'
posts.get post, COLUMNS => ['PostContent:body', 'PostMeta:views:toLong'], VERSIONS => 5
