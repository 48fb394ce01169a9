"""The rules by which the services reject a request. They share no logic with replay."""
